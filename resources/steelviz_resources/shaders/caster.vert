// Shapes as the sun sees them.

layout(location = 0) in vec3 vertex;
layout(location = 2) in vec4 offset;
layout(location = 3) in vec4 turn;
layout(location = 4) in vec4 scale;

void main() {
    Placement at = place(offset, turn);
    vec3 mapped = (to_map * vec4(shape_point(at, vertex, scale), 1.0)).xyz;
    gl_Position = at.state == LOST ? NOWHERE : vec4(2.0 * mapped - 1.0, 1.0);
}
