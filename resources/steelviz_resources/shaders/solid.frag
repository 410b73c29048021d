// The sun with its shadows, light from the sky, and a lamp at the eye so that no face is black.

in vec3 normal;
in vec3 to_eye;
in vec3 mapped;
flat in vec3 paint;
flat in vec4 finish;  // specular, shininess, emission, opacity
flat in float glow;

#ifdef TEXTURED
in vec3 unit_point;
in vec3 unit_normal;
in vec2 corner;
flat in vec4 lay;
flat in vec3 shift_and_share;
#endif

out vec4 pixel;

void main() {
    vec3 albedo = paint;
#ifdef TEXTURED
    vec3 image = texture_color(lay, shift_and_share.xy, unit_point, unit_normal, corner);
    albedo *= mix(vec3(1.0), image, shift_and_share.z);
#endif
    albedo = clamp(albedo * albedo, 0.04, 0.84);  // pure black and pure white would show no form

    vec3 n = normalize(gl_FrontFacing ? normal : -normal), v = normalize(to_eye);
    float facing = max(dot(n, v), 0.0);
    float sunlit = max(dot(n, sun), 0.0) * sunlight(mapped);
    vec3 ambient = mix(vec3(0.12, 0.11, 0.11), vec3(0.27, 0.30, 0.35), 0.5 + 0.5 * dot(n, up));
    vec3 light = ambient + 0.26 * facing + sunlit * vec3(0.66, 0.63, 0.57);

    // Schlick's ratio stands in for a power, which is slow without a graphics card.
    float aligned = max(dot(n, normalize(v + sun)), 0.0);
    float power = max(48.0 * finish.y, 4.0);
    float shine = aligned / (power - (power - 1.0) * aligned);
    float rim = (1.0 - facing) * (1.0 - facing);
    vec3 color = albedo * (light + finish.z) + 0.6 * finish.x * shine * shine * sunlit;
    color += 0.09 * rim * rim;
    color += glow * (0.45 * color + 0.3 * rim * rim * selection_color * selection_color);
    pixel = finish.w * vec4(min(sqrt(color), 1.0), 1.0);
}
