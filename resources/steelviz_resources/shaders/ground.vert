// An infinite plane, as a square around the point that the camera looks at.

layout(location = 0) in vec3 vertex;
layout(location = 2) in vec4 offset;
layout(location = 3) in vec4 turn;

uniform float backdrop;  // 1 for the grid of a scene with no ground, which hides nothing

out vec2 cell;  // in steps of the grid
out vec2 reach;  // of length 1 where the plane has faded away
out vec2 screen;  // y and w in clip space
flat out vec3 color;

#ifdef TEXTURED
layout(location = 5) in vec3 shape_color;
layout(location = 7) in vec4 shape_lay;
layout(location = 8) in vec2 shape_shift;

flat out vec4 lay;
flat out vec2 shift;
#endif

void main() {
    Placement at = place(offset, turn);
    vec3 seen = rotate(at.rotation * vec4(-1.0, -1.0, -1.0, 1.0), target - at.position);
    vec2 local = seen.xy + vertex.xy * GROUND_REACH * (target_distance + abs(seen.z));
    gl_Position = to_clip * vec4(at.position + rotate(at.rotation, vec3(local, 0.0)), 1.0);
    if (backdrop > 0.0) gl_Position.z = BEHIND_ALL * gl_Position.w;
    cell = local / grid_step;
    reach = vertex.xy;
    screen = gl_Position.yw;
#ifdef TEXTURED
    color = shape_color;
    lay = vec4(shape_lay.xyz, 1.0);  // planar
    shift = shape_shift;
#else
    color = ground_color;
#endif
    color *= 0.8 + 0.2 * dot(rotate(at.rotation, vec3(0.0, 0.0, 1.0)), up);
}
