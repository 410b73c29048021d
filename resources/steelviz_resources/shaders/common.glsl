#version 330 core
// Comes before every shader. Colours are sRGB, and translucent ones are premultiplied.

// What holds for a whole tile, in the order in which `uniforms.py` packs it.
layout(std140) uniform Tile {
    mat4 to_clip;
    mat4 to_map;  // from the world to the shadow map's unit cube
    mat4 from_map;
    vec3 eye;
    float focal_length;  // pixels
    vec3 target;
    float target_distance;
    vec3 up;
    float pixel_ratio;
    vec3 sun;  // towards it
    float texel;  // of the shadow map
    vec2 map_covered;  // casters lie between (0, 0) and this
    vec2 half_tile;  // pixels
    float grid_step;  // m between the finest lines
    float grid_fade;  // 0 as they give way to the next power of ten
    vec3 sky_color;
    vec3 horizon_color;
    vec3 ground_color;
    vec3 grid_color;
    vec3 selection_color;
};

// Two texels for each body, the world last: position and state, then rotation.
uniform samplerBuffer poses;
uniform sampler2DShadow shadow_map;

const float ASLEEP = 1.0, SELECTED = 2.0, LOST = 3.0;
const int DOT = 0, RING = 1, DIAMOND = 2, QUARTERED = 3, CROSS = 4;
const int STROKE = 5, LINE = 6, DASHES = 7, PIN = 8, ARROW = 9, PATCH = 10;
const float GROUND_REACH = 3.0;  // in distances to the target
const float BEHIND_ALL = 0.99999, BEFORE_BACKDROP = 0.9999;  // depths in clip space
const vec4 NOWHERE = vec4(2.0, 2.0, 2.0, 1.0);  // in clip space

struct Placement {
    vec3 position;
    vec4 rotation;
    float state;
};

vec3 rotate(vec4 q, vec3 v) {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

// A shape's place in the world, from its place on body `offset.w`.
Placement place(vec4 offset, vec4 turn) {
    int body = offset.w < 0.0 ? textureSize(poses) / 2 - 1 : int(offset.w);
    vec4 origin = texelFetch(poses, 2 * body), q = texelFetch(poses, 2 * body + 1);
    vec3 axis = q.w * turn.xyz + turn.w * q.xyz + cross(q.xyz, turn.xyz);
    vec4 rotation = vec4(axis, q.w * turn.w - dot(q.xyz, turn.xyz));
    return Placement(origin.xyz + rotate(q, offset.xyz), rotation, origin.w);
}

// A vertex of a unit shape in the world. `scale.w` pulls a sphere's halves apart into a capsule.
vec3 shape_point(Placement at, vec3 vertex, vec4 scale) {
    vec3 local = vertex * scale.xyz + vec3(0.0, 0.0, sign(vertex.z) * scale.w);
    return at.position + rotate(at.rotation, local);
}

// 1 in the sun, and 0 in full shadow. Each of the four samples is itself a 2 x 2 filter.
float sunlight(vec3 mapped) {
    vec3 p = vec3(mapped.xy, min(mapped.z, 1.0));
    vec3 a = texel * vec3(1.0, 0.4, 0.0), b = texel * vec3(-0.4, 1.0, 0.0);
    float lit = texture(shadow_map, p + a) + texture(shadow_map, p - a)
              + texture(shadow_map, p + b) + texture(shadow_map, p - b);
    vec2 inside = min(p.xy, 1.0 - p.xy);
    return 1.0 - (1.0 - 0.25 * lit) * clamp(min(inside.x, inside.y) / (3.0 * texel), 0.0, 1.0);
}

// The background at a height on the screen, from -1 to 1.
vec3 background(float height) {
    return mix(horizon_color, sky_color, 0.25 * (height + 1.0) * (height + 1.0));
}
