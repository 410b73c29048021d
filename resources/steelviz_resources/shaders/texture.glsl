// Looks up a shape's texture. `sim/data/materials.py` says what each mapping means.

uniform sampler2DArray images;

const float CORNERS = 0.0, PLANAR = 1.0, CUBE = 2.0, WRAPPED_BOX = 3.0, WRAPPED_BALL = 4.0;
const float TAU = 6.2831853;

// The face of a cube that a direction meets: u and v from 0 to 1, and its number.
vec3 cube_face(vec3 d) {
    vec3 size = abs(d), side = step(d, vec3(0.0)), way = 1.0 - 2.0 * side;
    vec3 face = vec3(vec2(way.z * d.x, -d.y) / size.z, 4.0 + side.z);
    if (size.y > size.z) face = vec3(vec2(d.x, way.y * d.z) / size.y, 2.0 + side.y);
    if (size.x > max(size.y, size.z)) face = vec3(vec2(-way.x * d.z, -d.y) / size.x, side.x);
    return vec3(0.5 + 0.5 * face.xy, face.z);
}

// `p` is a point of the unit shape, and `n` its normal there.
vec2 wrapped(float mapping, vec3 p, vec3 n) {
    float round_z = atan(p.y, p.x) / TAU;
    if (mapping == WRAPPED_BALL) return vec2(round_z, acos(clamp(p.z, -1.0, 1.0)) * 2.0 / TAU);
    if (abs(n.z) > 0.9999) return 0.5 + 0.5 * vec2(p.x, -p.y);
    if (mapping != WRAPPED_BOX) return vec2(round_z, 0.5 - 0.5 * p.z);
    return 0.5 + 0.5 * vec2(abs(n.x) > 0.5 ? p.y : p.x, -p.z);
}

// `lay` has the repeats and the mapping.
vec3 texture_color(vec4 lay, vec2 shift, vec3 point, vec3 facing, vec2 corner) {
    vec2 uv = lay.w == CORNERS ? corner : vec2(point.x, -point.y);
    if (lay.w >= WRAPPED_BOX) uv = wrapped(lay.w, point, facing);
    vec2 across = dFdx(uv), down = dFdy(uv);
    if (lay.w > WRAPPED_BOX) {  // u jumps by one at the seam, where the smallest copy would show
        across.x -= round(across.x);
        down.x -= round(down.x);
    }
    vec3 place = vec3(uv * lay.xy + shift, 0.0);
    across *= lay.xy;
    down *= lay.xy;

    vec3 direction = point * lay.xyz;
    vec2 turn = vec2(length(dFdx(direction)), length(dFdy(direction)));
    if (lay.w == CUBE) {
        float edge = 0.5 / float(textureSize(images, 0).x);  // or the far side would blend in
        place = cube_face(direction);
        place.xy = clamp(place.xy, edge, 1.0 - edge);
        turn *= 0.5 / max(abs(direction.x), max(abs(direction.y), abs(direction.z)));
        across = vec2(turn.x, 0.0);
        down = vec2(0.0, turn.y);
    }
    return textureGrad(images, place, across, down).rgb;
}
