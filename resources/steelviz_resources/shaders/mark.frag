// Each mark is a signed distance in pixels, which gives it a smooth edge and an outline.

in vec2 at;
flat in float span;
flat in float size;
flat in int style;
flat in vec4 color;

out vec4 pixel;

const float OUTLINE = 1.2;  // pixels
const vec3 OUTLINE_COLOR = vec3(0.06, 0.07, 0.09);

float line(float end) {
    return length(vec2(at.x - clamp(at.x, 0.0, end), at.y)) - size;
}

float arrow() {
    float head = min(8.0 * size, span);
    float flank = 0.92 * abs(at.y) + 0.39 * (at.x - span);
    return min(line(span - head), max(flank, span - head - at.x));
}

float cover(float outside) {
    return clamp(0.5 - outside * pixel_ratio, 0.0, 1.0);
}

void main() {
    vec2 folded = abs(at);
    float outside = line(span);
    if (style == RING) outside = abs(outside + 1.1) - 1.1;
    if (style == DIAMOND) outside = 0.707 * (folded.x + folded.y - size);
    if (style == CROSS) {
        float stroke = 0.707 * abs(folded.x - folded.y) - 0.22 * size;
        outside = max(stroke, 0.707 * (folded.x + folded.y) - size);
    }
    if (style == ARROW) outside = arrow();

    float filled = cover(outside);
    if (style == QUARTERED) filled *= cover(sign(at.x * at.y) * min(folded.x, folded.y));
    if (style == DASHES) filled *= cover(abs(mod(at.x, 9.0) - 4.5) - 3.0);
    float opacity = style == STROKE ? filled : cover(outside - OUTLINE);
    if (style == PATCH) filled = opacity = 1.0;

    // A dark mark gets a light outline.
    vec3 outline = max(color.r, max(color.g, color.b)) < 0.4 ? vec3(1.0) : OUTLINE_COLOR;
    pixel = color.a * vec4(color.rgb * filled + outline * (opacity - filled), opacity);
}
