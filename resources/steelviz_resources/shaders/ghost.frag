// A variant seen through, in its own colour. It is denser at its outline, like glass.

in vec3 normal;
in vec3 to_eye;

uniform vec4 tint;

out vec4 pixel;

void main() {
    vec3 n = normalize(gl_FrontFacing ? normal : -normal);
    float rim = 1.0 - abs(dot(n, normalize(to_eye)));
    float opacity = 0.4 + 0.35 * rim * rim;
    pixel = opacity * vec4(tint.rgb * (0.85 + 0.15 * dot(n, sun)), 1.0);
}
