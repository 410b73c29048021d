// The whole tile, behind everything.

layout(location = 0) in vec3 vertex;

out float height;

void main() {
    gl_Position = vec4(vertex.xy, 1.0, 1.0);
    height = vertex.y;
}
