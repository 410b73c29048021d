"""The signals `sensor:NAME`. Each kind measures what MuJoCo defines, in its order and frame."""
