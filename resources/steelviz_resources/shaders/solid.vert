// Shapes, solid or as ghosts.

layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec4 offset;
layout(location = 3) in vec4 turn;
layout(location = 4) in vec4 scale;
layout(location = 5) in vec3 shape_color;
layout(location = 6) in vec4 shape_finish;  // specular, shininess, emission, opacity

uniform vec4 tint;  // a variant's colour, and how much of it the bodies take
uniform float ghostly;  // 1 for a ghost

out vec3 normal;
out vec3 to_eye;
out vec3 mapped;
flat out vec3 paint;
flat out vec4 finish;
flat out float glow;

#ifdef TEXTURED
layout(location = 7) in vec4 shape_lay;
layout(location = 8) in vec2 shape_shift;
layout(location = 9) in vec2 vertex_corner;

out vec3 unit_point;
out vec3 unit_normal;
out vec2 corner;
flat out vec4 lay;
flat out vec3 shift_and_share;  // how much of the texture shows comes last
#endif

void main() {
    Placement at = place(offset, turn);
    vec3 point = shape_point(at, vertex, scale);

    // Faces that coincide would speckle. So each body comes a little towards the eye, by its own
    // amount, and a ghost goes back, which hides it where the variants agree.
    vec3 drawn = mix(point, eye, 4e-5 * (1.0 + mod(offset.w + 1.0, 6.0)) - 4e-4 * ghostly);
    gl_Position = at.state == LOST ? NOWHERE : to_clip * vec4(drawn, 1.0);

    // A mirrored shape winds the other way, and its normals follow the winding.
    vec3 signs = sign(scale.xyz);
    normal = signs.x * signs.y * signs.z * rotate(at.rotation, normalize(vertex_normal / scale.xyz));
    to_eye = eye - point;

    // The shadow is looked up a little off the surface, which would otherwise shade itself.
    float lift = 2.2 * texel * length(from_map[0].xyz);
    vec3 sunward = (dot(normal, sun) < 0.0 ? -normal : normal) * length(cross(normal, sun));
    mapped = (to_map * vec4(point + lift * (sunward + 0.5 * sun), 1.0)).xyz;

    vec3 color = offset.w < 0.0 ? shape_color : mix(shape_color, tint.rgb, tint.a);
    if (at.state == ASLEEP) color = mix(color, vec3(0.3, 0.32, 0.36), 0.72);
    paint = color;
    finish = shape_finish;
    glow = float(at.state == SELECTED);

#ifdef TEXTURED
    unit_point = vertex;
    unit_point.z = (vertex.z * scale.z + sign(vertex.z) * scale.w) / (scale.z + scale.w);
    unit_normal = vertex_normal;
    corner = vertex_corner;
    lay = shape_lay;
    shift_and_share = vec3(shape_shift, offset.w < 0.0 ? 1.0 : 1.0 - tint.a);
#endif
}
