// A rectangle on the screen around each mark. `marks.py` says what the fields are.

layout(location = 0) in vec3 vertex;
layout(location = 2) in vec4 start_and_size;
layout(location = 3) in vec4 end_and_style;
layout(location = 4) in vec4 mark_color;

out vec2 at;  // pixels from the start, along the mark and across it
flat out float span;  // pixels from the start to the end
flat out float size;
flat out int style;
flat out vec4 color;

void main() {
    vec3 start = start_and_size.xyz, end = end_and_style.xyz;
    size = start_and_size.w;
    style = int(end_and_style.w);
    color = mark_color;
    at = vec2(0.0);
    span = 0.0;
    if (style == PATCH) {
        gl_Position = to_clip * vec4(start + vertex.x * end + vertex.y * cross(up, end), 1.0);
        return;
    }

    vec4 a = to_clip * vec4(start, 1.0);
    if (style < STROKE) end = start;
    if (style >= PIN) end = start + end * a.w / focal_length;
    vec4 b = to_clip * vec4(end, 1.0);

    // A line that passes behind the eye is cut short.
    float near = 0.01 * target_distance;
    if (max(a.w, b.w) < near) {
        gl_Position = NOWHERE;
        return;
    }
    if (a.w < near) a = mix(a, b, (near - a.w) / (b.w - a.w));
    if (b.w < near) b = mix(b, a, (near - b.w) / (a.w - b.w));

    vec2 from = a.xy / a.w * half_tile, path = b.xy / b.w * half_tile - from;
    span = length(path);
    vec2 along = span > 1e-3 ? path / span : vec2(1.0, 0.0);
    float margin = (style == ARROW ? 3.6 * size : size) + 2.5;
    at = vec2(vertex.x < 0.0 ? -margin : span + margin, vertex.y * margin);
    gl_Position = vec4((from + at.x * along + at.y * vec2(-along.y, along.x)) / half_tile, 0.0, 1.0);
}
