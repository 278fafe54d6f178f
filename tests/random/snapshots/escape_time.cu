namespace user {

#line 12 "tests/random/snapshots/functions.rs"
__device__ inline u32 escape_time(rs::Cx cx, f32 re, f32 im, u32 limit) {
    rs::Complex<f32> point = rs::new_(re, im);
    rs::Complex<f32> z = rs::new_(0.0f, 0.0f);
    u32 step = 0u, end = limit;
#line 15
    RS_IN_STRIPS(step, rs::rounds(step, end)) {
        z = (z * z) + point;
        if (rs::norm_sqr(rs::val(z)) >= 4.0f) {
            return step;
        }
    }
    return limit;
}

} // namespace user
