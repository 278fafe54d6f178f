//! The types that arrays may hold.

/// A type that can be an array's element or an argument of a vectorised function.
///
/// # Safety
///
/// The type has the same non-zero size and the same layout on the host and the device, and a value
/// stays valid when it is zeroed or when its fields come from different values.
pub unsafe trait DeviceType: Copy + Send + Sync + 'static {}

macro_rules! scalars {
    ($($t:ty)*) => {$(
        // SAFETY: zero is a valid scalar, and C gives each the same layout.
        unsafe impl DeviceType for $t {}
    )*};
}
scalars!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);
scalars!(num_complex::Complex<f32> num_complex::Complex<f64>);
