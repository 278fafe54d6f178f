// Atomic operations. Each returns the old value.

//@ thread_fence
RS_FN Unit thread_fence(Cx) { __threadfence(); return {}; }

//@ RS_ATOMIC same_bits
template <usize SIZE> struct WordOf { typedef u32 Type; };
template <> struct WordOf<8> { typedef u64 Type; };
template <class T> using Word = typename WordOf<sizeof(T)>::Type;
template <class To, class From> RS_FN To same_bits(From x) {
    union { From from; To to; } both = {x};
    return both.to;
}
template <class T> RS_FN Word<T>* word_at(Ref<T> place) { return (Word<T>*)place.target; }

// For what the hardware lacks.
template <class T, class F> RS_FN T retrying(Ref<T> place, F change) {
    for (Word<T> seen = *(volatile Word<T>*)place.target;;) {
        Word<T> found = atomicCAS(word_at(place), seen, same_bits<Word<T>>(change(same_bits<T>(seen))));
        if (found == seen) return same_bits<T>(seen);
        seen = found;
    }
}

// The hardware refuses an atomic operation on a thread's own variable, which needs none. NVRTC warns
// of one even in a branch that is never taken, unless the address is converted.
template <class T, class F, class G> RS_FN T in_its_space(Ref<T> place, F atomic, G change) {
    if (__isShared(place.target)) return atomic(ref(*(T*)__cvta_shared_to_generic(__cvta_generic_to_shared(place.target))));
    if (__isGlobal(place.target)) return atomic(ref(*(T*)__cvta_global_to_generic(__cvta_generic_to_global(place.target))));
    T old = *place;
    *place = change(old);
    return old;
}
#define RS_ATOMIC(name, changed) \
    template <class T> RS_FN T name##_shared(Ref<T> place, T value); \
    template <class T> RS_FN T name(Cx, Ref<T> place, Id<T> value) { \
        return in_its_space(place, [&](Ref<T> it) { return name##_shared(it, value); }, [&](T old) { return T(changed); }); \
    } \
    template <class T> RS_FN T name##_shared(Ref<T> place, T value)

//@ atomic_add atomic_sub
template <class T> RS_FN T plus(T a, T b) {
    if constexpr (is_float<T>) return a + b;
    else return wrapping_add(a, b);
}
RS_ATOMIC(atomic_add, plus(old, value)) {
    if constexpr (is_float<T>) return atomicAdd(place.target, value);
    else return T(atomicAdd(word_at(place), Word<T>(value)));
}
template <class T> RS_FN T atomic_sub(Cx cx, Ref<T> place, Id<T> value) {
    if constexpr (is_float<T>) return atomic_add(cx, place, -value);
    else return atomic_add(cx, place, wrapping_neg(value));
}

//@ atomic_min
RS_ATOMIC(atomic_min, min(old, value)) {
    if constexpr (is_float<T>) return retrying(place, [&](T old) { return min(old, value); });
    else return atomicMin(place.target, value);
}

//@ atomic_max
RS_ATOMIC(atomic_max, max(old, value)) {
    if constexpr (is_float<T>) return retrying(place, [&](T old) { return max(old, value); });
    else return atomicMax(place.target, value);
}

//@ atomic_and atomic_or atomic_xor atomic_exchange
RS_ATOMIC(atomic_and, old & value) { return T(atomicAnd(word_at(place), Word<T>(value))); }
RS_ATOMIC(atomic_or, old | value) { return T(atomicOr(word_at(place), Word<T>(value))); }
RS_ATOMIC(atomic_xor, old ^ value) { return T(atomicXor(word_at(place), Word<T>(value))); }
RS_ATOMIC(atomic_exchange, value) { return same_bits<T>(atomicExch(word_at(place), same_bits<Word<T>>(value))); }

//@ atomic_compare_exchange
template <class T> RS_FN T atomic_compare_exchange(Cx, Ref<T> place, Id<T> expected, Id<T> value) {
    Word<T> wanted = same_bits<Word<T>>(expected);
    auto atomic = [&](Ref<T> it) { return same_bits<T>(atomicCAS(word_at(it), wanted, same_bits<Word<T>>(value))); };
    return in_its_space(place, atomic, [&](T old) { return same_bits<Word<T>>(old) == wanted ? value : old; });
}
