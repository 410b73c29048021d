// A texture, or two grids that are ten times apart, on a ground that fades into the background.

in vec2 cell;
in vec2 reach;
in vec2 screen;
flat in vec3 color;

#ifdef TEXTURED
flat in vec4 lay;
flat in vec2 shift;
#endif

out vec4 pixel;

// Lines one pixel wide, which fade before they crowd into moire.
float lines(vec2 at, vec2 per_pixel) {
    vec2 cover = 1.0 - min(abs(fract(at + 0.5) - 0.5) / per_pixel, 1.0);
    cover *= max(1.0 - 3.5 * per_pixel, 0.0);
    return max(cover.x, cover.y);
}

void main() {
    float near = max(1.0 - dot(reach, reach), 0.0);
    near *= near;
    near *= near;
#ifdef TEXTURED
    vec3 ground = color * texture_color(lay, shift, vec3(cell * grid_step, 0.0), up, cell);
#else
    vec2 per_pixel = fwidth(cell) * pixel_ratio;
    float fine = 0.5 * grid_fade * lines(cell, per_pixel);
    float coarse = (0.5 + 0.4 * grid_fade) * lines(0.1 * cell, 0.1 * per_pixel);
    vec3 ground = mix(color, grid_color, max(fine, coarse) * near);
#endif
    pixel = vec4(mix(background(screen.x / screen.y), ground, near), 1.0);
}
