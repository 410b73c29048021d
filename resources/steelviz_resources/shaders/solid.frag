// The sun with its shadows, light from the sky, and a lamp at the eye so that no face is black.

in vec3 normal;
in vec3 to_eye;
in vec3 mapped;
flat in vec3 albedo;
flat in float glow;

out vec4 pixel;

void main() {
    vec3 n = normalize(gl_FrontFacing ? normal : -normal), v = normalize(to_eye);
    float facing = max(dot(n, v), 0.0);
    float sunlit = max(dot(n, sun), 0.0) * sunlight(mapped);
    vec3 ambient = mix(vec3(0.12, 0.11, 0.11), vec3(0.27, 0.30, 0.35), 0.5 + 0.5 * dot(n, up));
    vec3 light = ambient + 0.26 * facing + sunlit * vec3(0.66, 0.63, 0.57);

    // Schlick's ratio stands in for a power, which is slow without a graphics card.
    float aligned = max(dot(n, normalize(v + sun)), 0.0);
    float shine = aligned / (24.0 - 23.0 * aligned);
    float rim = (1.0 - facing) * (1.0 - facing);
    vec3 color = albedo * light + 0.3 * shine * shine * sunlit + 0.09 * rim * rim;
    color += glow * (0.45 * color + 0.3 * rim * rim * selection_color * selection_color);
    pixel = vec4(sqrt(color), 1.0);
}
