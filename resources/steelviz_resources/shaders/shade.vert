// The part of a plane that shadows can fall on. The rest of the ground is spared the look-ups.

layout(location = 0) in vec3 vertex;
layout(location = 2) in vec4 offset;
layout(location = 3) in vec4 turn;

uniform float backdrop;  // as in ground.vert

out vec3 mapped;

void main() {
    Placement at = place(offset, turn);
    vec3 normal = rotate(at.rotation, vec3(0.0, 0.0, 1.0));
    vec3 point = (from_map * vec4((0.5 + 0.5 * vertex.xy) * map_covered, 0.0, 1.0)).xyz;
    point += sun * dot(at.position - point, normal) / dot(sun, normal);
    mapped = (to_map * vec4(point, 1.0)).xyz;

    // Moved a little towards the eye, it covers the same pixels, in front of the ground.
    gl_Position = to_clip * vec4(mix(point, eye, 3e-4), 1.0);
    if (backdrop > 0.0) gl_Position.z = BEFORE_BACKDROP * gl_Position.w;
    if (dot(sun, normal) < 0.05) gl_Position = NOWHERE;
}
