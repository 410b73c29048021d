in float height;

out vec4 pixel;

void main() {
    pixel = vec4(background(height), 1.0);
}
