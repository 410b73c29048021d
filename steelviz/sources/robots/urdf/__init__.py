"""URDF and xacro, with the extensions of Gazebo, Bullet, Drake and MuJoCo."""
