// Rust's compound types, references and casts.

//@ Unit
struct Unit {};

//@ Array
template <class T, usize N> struct Array { T items[N ? N : 1]; };

//@ repeat
template <class A, class T> RS_FN A repeat(const T& value) {
    A array;
    for (auto& item : array.items) item = value;
    return array;
}

//@ Tuple
// The linker adds a specialisation wherever rustc reorders the fields.
template <class... T> struct Tuple;
template <class A> struct Tuple<A> { A _0; RS_FIELDS(Tuple) };
template <class A, class B> struct Tuple<A, B> { A _0; B _1; RS_FIELDS(Tuple) };
template <class A, class B, class C> struct Tuple<A, B, C> { A _0; B _1; C _2; RS_FIELDS(Tuple) };
template <class A, class B, class C, class D> struct Tuple<A, B, C, D> { A _0; B _1; C _2; D _3; RS_FIELDS(Tuple) };
template <class A, class B, class C, class D, class E> struct Tuple<A, B, C, D, E> { A _0; B _1; C _2; D _3; E _4; RS_FIELDS(Tuple) };
template <class A, class B, class C, class D, class E, class F> struct Tuple<A, B, C, D, E, F> { A _0; B _1; C _2; D _3; E _4; F _5; RS_FIELDS(Tuple) };
template <class A, class B, class C, class D, class E, class F, class G> struct Tuple<A, B, C, D, E, F, G> { A _0; B _1; C _2; D _3; E _4; F _5; G _6; RS_FIELDS(Tuple) };
template <class A, class B, class C, class D, class E, class F, class G, class H> struct Tuple<A, B, C, D, E, F, G, H> { A _0; B _1; C _2; D _3; E _4; F _5; G _6; H _7; RS_FIELDS(Tuple) };

//@ part
template <int I, class T> RS_FN auto& part(T& t) {
    if constexpr (I == 0) return t._0;
    else if constexpr (I == 1) return t._1;
    else if constexpr (I == 2) return t._2;
    else if constexpr (I == 3) return t._3;
    else if constexpr (I == 4) return t._4;
    else if constexpr (I == 5) return t._5;
    else if constexpr (I == 6) return t._6;
    else return t._7;
}

//@ tuple
template <class T, class A> RS_FN T tuple(const A& a) { T t; t._0 = a; return t; }
template <class T, class A, class B> RS_FN T tuple(const A& a, const B& b) { T t; t._0 = a; t._1 = b; return t; }
template <class T, class A, class B, class C> RS_FN T tuple(const A& a, const B& b, const C& c) { T t; t._0 = a; t._1 = b; t._2 = c; return t; }
template <class T, class A, class B, class C, class D> RS_FN T tuple(const A& a, const B& b, const C& c, const D& d) { T t; t._0 = a; t._1 = b; t._2 = c; t._3 = d; return t; }
template <class T, class A, class B, class C, class D, class E> RS_FN T tuple(const A& a, const B& b, const C& c, const D& d, const E& e) { T t; t._0 = a; t._1 = b; t._2 = c; t._3 = d; t._4 = e; return t; }
template <class T, class A, class B, class C, class D, class E, class F> RS_FN T tuple(const A& a, const B& b, const C& c, const D& d, const E& e, const F& f) { T t; t._0 = a; t._1 = b; t._2 = c; t._3 = d; t._4 = e; t._5 = f; return t; }
template <class T, class A, class B, class C, class D, class E, class F, class G> RS_FN T tuple(const A& a, const B& b, const C& c, const D& d, const E& e, const F& f, const G& g) { T t; t._0 = a; t._1 = b; t._2 = c; t._3 = d; t._4 = e; t._5 = f; t._6 = g; return t; }
template <class T, class A, class B, class C, class D, class E, class F, class G, class H> RS_FN T tuple(const A& a, const B& b, const C& c, const D& d, const E& e, const F& f, const G& g, const H& h) { T t; t._0 = a; t._1 = b; t._2 = c; t._3 = d; t._4 = e; t._5 = f; t._6 = g; t._7 = h; return t; }

//@ pair
template <class A, class B> RS_FN Tuple<A, B> pair(const A& a, const B& b) { return tuple<Tuple<A, B>>(a, b); }

//@ Option
template <class T> struct Option { bool some; T value; };

//@ Enum
template <class T> struct Enum {
    typedef T Tag;
    T tag;
    RS_FN bool is(u64 bits) const { return tag == T(bits); }
};

//@ Range RangeInclusive RangeFrom RangeTo RangeToInclusive RangeFull
template <class T> struct Range { T start, end; RS_FIELDS(Range) };
template <class T> struct RangeInclusive { T start, end; bool exhausted; };
template <class T> struct RangeFrom { T start; RS_FIELDS(RangeFrom) };
template <class T> struct RangeTo { T end; RS_FIELDS(RangeTo) };
template <class T> struct RangeToInclusive { T end; RS_FIELDS(RangeToInclusive) };
struct RangeFull {};

//@ Ref Run Slice val ref borrow place
// `[T]`: what a slice points at.
template <class T> struct Run { T* items; usize length; };

// `&T` and `&mut T`. The constructors are Rust's coercions.
template <class T> struct Ref {
    T* target;
    Ref() = default;
    RS_FN constexpr explicit Ref(const T* target) : target(const_cast<T*>(target)) {}
    template <class U> RS_FN Ref(Ref<Ref<U>> outer) : Ref(*outer) {}
    RS_FN T& operator*() const { return *target; }
    RS_FN T& operator->() const { return *target; }
    // A reference to a closure is one.
    template <class... A, class F = T> RS_FN auto operator()(A... a) const -> decltype((*(F*)nullptr)(a...)) { return (*target)(a...); }
};

template <class T> struct Ref<Run<T>> {
    Run<T> run;
    Ref() = default;
    RS_FN constexpr Ref(const T* items, usize length) : run{const_cast<T*>(items), length} {}
    template <usize N> RS_FN Ref(Ref<Array<T, N>> array) : run{array.target->items, N} {}
    template <class U> RS_FN Ref(Ref<Ref<U>> outer) : Ref(*outer) {}
    RS_FN Run<T> operator*() const { return run; }
};
template <class T> using Slice = Ref<Run<T>>;

// `&place`.
template <class T> RS_FN Ref<T> ref(const T& place) { return Ref<T>(&place); }
template <class T> RS_FN Slice<T> ref(const Run<T>& run) { return {run.items, run.length}; }

// What lies behind any number of references.
template <class T> RS_FN T& place(const T& value) { return const_cast<T&>(value); }
template <class T> RS_FN Run<T> place(const Run<T>& run) { return run; }
template <class T> RS_FN decltype(auto) place(const Ref<T>& reference) { return place(*reference); }

// The receiver of a method that takes `self`, and of one that takes `&self`.
template <class T> RS_FN T val(const T& receiver) { return receiver; }
template <class T> RS_FN auto val(const Ref<T>& receiver) { return place(receiver); }
template <class T> RS_FN auto borrow(const T& receiver) { return ref(place(receiver)); }

//@ bind
// A pattern's variable takes the matched place's value or its address, as its type says.
template <class T, class P> RS_FN T bind(const P& matched) {
    if constexpr (same<T, P>) return matched;
    else return ref(matched);
}

//@ cast
template <class To, class From> RS_FN To cast(From x) {
    if constexpr (same<To, From> || __is_class(To)) return x;
    else if constexpr (__is_class(From)) return To(x.tag);
    else if constexpr (is_float<From> && !is_float<To>) {
        // The upper limit may round up to a power of two, which is out of range too.
        constexpr To lowest = Int<To>::lowest, highest = Int<To>::highest;
        return x != x ? To(0) : x >= From(highest) ? highest : x <= From(lowest) ? lowest : To(x);
    } else if constexpr (sizeof(To) != 2 && sizeof(From) != 2) return To(x);
    else return wrapped<To>(x);
}

//@ clone
template <class T> RS_FN T clone(T value) { return value; }

//@ default_
template <class T> RS_FN T default_() { return {}; }

//@ swap replace
template <class T> RS_FN T replace(Ref<T> place, Id<T> value) {
    T old = *place;
    *place = value;
    return old;
}
template <class T> RS_FN Unit swap(Ref<T> a, Id<Ref<T>> b) { *b = replace(a, *b); return {}; }
