in vec3 mapped;

out vec4 pixel;

void main() {
    pixel = (1.0 - sunlight(mapped)) * 0.34 * vec4(0.02, 0.04, 0.1, 1.0);
}
