// `half::f16`, which computes in `f32` and rounds each result.

//@ f16 from_f32
#ifndef RS_HALF_CONVERSIONS
RS_FN f32 widen_half(u16 bits) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
RS_FN u16 narrow_half(f32 x) { u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#endif

struct f16 {
    u16 bits;
    RS_FN explicit operator f32() const { return widen_half(bits); }
    RS_FN explicit operator f64() const { return widen_half(bits); }
};

RS_FN f32 to_f32(f16 x) { return f32(x); }
RS_FN f64 to_f64(f16 x) { return f64(x); }
RS_FN f16 from_f32(f32 x) { return {narrow_half(x)}; }
RS_FN u16 to_bits(f16 x) { return x.bits; }
template <class H> RS_FN H from_bits(u16 bits) { return {bits}; }
RS_FN bool is_nan(f16 x) { return is_nan(f32(x)); }
RS_FN bool is_finite(f16 x) { return is_finite(f32(x)); }
RS_FN bool is_infinite(f16 x) { return is_infinite(f32(x)); }

RS_FN f16 operator-(f16 x) { return {u16(x.bits ^ 0x8000)}; }
RS_FN f16 operator+(f16 a, f16 b) { return from_f32(f32(a) + f32(b)); }
RS_FN f16 operator-(f16 a, f16 b) { return from_f32(f32(a) - f32(b)); }
RS_FN f16 operator*(f16 a, f16 b) { return from_f32(f32(a) * f32(b)); }
RS_FN f16 operator/(f16 a, f16 b) { return from_f32(f32(a) / f32(b)); }
RS_FN f16 rem(f16 a, f16 b) { return from_f32(rem(f32(a), f32(b))); }
RS_FN bool operator==(f16 a, f16 b) { return f32(a) == f32(b); }
RS_FN bool operator<(f16 a, f16 b) { return f32(a) < f32(b); }
RS_FN bool operator<=(f16 a, f16 b) { return f32(a) <= f32(b); }
RS_FN bool operator>(f16 a, f16 b) { return f32(a) > f32(b); }
RS_FN bool operator>=(f16 a, f16 b) { return f32(a) >= f32(b); }
