//! What an expression computes for one element, as a type. It holds no operands.

use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::Location;

use super::operation::Operation;
use crate::job::Body;
use crate::lang::compose::{Composed, Composer, Composition};
use crate::lang::{Elementwise, Info, Lane, Linker, Program, TypeList};
use crate::map::tuples::Row;
use crate::{DeviceType, Error, Fault, cpu};

/// The names of a function's parameters in C, which its leaves take in order.
type Parameters = std::vec::IntoIter<String>;

/// A tree of operations whose leaves are the parameters.
pub trait Formula: Sized + 'static {
    /// An element for each leaf.
    type Args: Row;
    /// The result.
    type Output: DeviceType;
    /// How many parameters there are.
    const LEAVES: usize;
    /// Whether the result is the one parameter.
    const IS_LEAF: bool = false;
    /// Whether it may reach a loop that pauses.
    const MAY_PAUSE: bool = false;

    /// Evaluates it on the CPU.
    fn call(lane: Lane, args: Self::Args) -> Result<Self::Output, Fault>;

    /// Writes the statements that evaluate it, and returns the variable that holds the result.
    fn write(composer: &mut Composer, parameters: &mut Parameters) -> String;

    /// What a back end runs, with the checks of the built-in operations blamed on `caller`.
    #[allow(private_interfaces)]
    fn body(caller: &'static Location) -> Result<Body, Error> {
        let program = Program::of_callee::<Composed<Fused<Self>>>(
            TypeId::of::<Fused<Self>>(),
            false,
            Self::Args::c_types,
            <(Self::Output,)>::c_types,
        )?;
        let (program, inner_loop) = (program.called_at(caller), inner_loop::<Self>());
        Ok(Body::Function { program, fastmath: false, inner_loop })
    }
}

/// A parameter.
pub struct Leaf<T>(PhantomData<T>);

impl<T: DeviceType> Formula for Leaf<T> {
    type Args = (T,);
    type Output = T;
    const LEAVES: usize = 1;
    const IS_LEAF: bool = true;

    #[inline(always)]
    fn call(_: Lane, (value,): (T,)) -> Result<T, Fault> {
        Ok(value)
    }

    fn write(_: &mut Composer, parameters: &mut Parameters) -> String {
        parameters.next().expect("a parameter for each leaf")
    }

    #[allow(private_interfaces)]
    fn body(_: &'static Location) -> Result<Body, Error> {
        Ok(Body::Copy)
    }
}

/// `Op` of a tuple of formulas.
pub struct Apply<Op, Formulas>(PhantomData<(Op, Formulas)>);

/// `Op` of two parameters.
pub(crate) type Binary<Op, A, B = A> = Apply<Op, (Leaf<A>, Leaf<B>)>;

/// The parameters of a tuple of formulas.
pub struct Nested<Rows>(Rows);

macro_rules! arity {
    ($(($F:ident $_term:ident $i:tt))*) => {
        impl<$($F: TypeList),*> TypeList for Nested<($($F,)*)> {
            fn c_types(linker: &mut Linker) -> Vec<String> {
                [$($F::c_types(linker)),*].concat()
            }
        }

        impl<$($F: Row),*> Row for Nested<($($F,)*)> {
            type Pointers = ($($F::Pointers,)*);

            #[inline(always)]
            fn pointers(mut untyped: &[*mut u8]) -> (Self::Pointers, &[*mut u8]) {
                let pointers = ($({
                    let own;
                    (own, untyped) = $F::pointers(untyped);
                    own
                },)*);
                (pointers, untyped)
            }

            #[inline(always)]
            unsafe fn read(pointers: Self::Pointers, i: usize) -> Self {
                // SAFETY: the caller vouches for the elements.
                unsafe { Self(($($F::read(pointers.$i, i),)*)) }
            }

            #[inline(always)]
            fn prefetch_beyond(pointers: Self::Pointers, i: usize) {
                $($F::prefetch_beyond(pointers.$i, i);)*
            }
        }

        impl<Op: Operation<($($F::Output,)*)>, $($F: Formula),*> Formula for Apply<Op, ($($F,)*)> {
            type Args = Nested<($($F::Args,)*)>;
            type Output = Op::Output;
            const LEAVES: usize = 0 $(+ $F::LEAVES)*;
            const MAY_PAUSE: bool = Op::MAY_PAUSE $(|| $F::MAY_PAUSE)*;

            #[inline(always)]
            fn call(lane: Lane, Nested(args): Self::Args) -> Result<Op::Output, Fault> {
                Op::call_in(lane, ($($F::call(lane, args.$i)?,)*))
            }

            fn write(composer: &mut Composer, parameters: &mut Parameters) -> String {
                let arguments = [$($F::write(composer, parameters)),*];
                let value = Op::write(composer, &arguments);
                let (ty, name) = (composer.ty::<Op::Output>(), composer.variable());
                composer.line(&format!("{ty} {name} = {value};"));
                name
            }
        }
    };
}
super::for_arities!(arity);

/// `if` and `else`: only the chosen side is evaluated, so only it can fault.
pub struct Choose<Condition, Yes, No>(PhantomData<(Condition, Yes, No)>);

impl<C, Yes, No> Formula for Choose<C, Yes, No>
where
    C: Formula<Output = bool>,
    Yes: Formula,
    No: Formula<Output = Yes::Output>,
{
    type Args = Nested<(C::Args, Yes::Args, No::Args)>;
    type Output = Yes::Output;
    const LEAVES: usize = C::LEAVES + Yes::LEAVES + No::LEAVES;
    const MAY_PAUSE: bool = C::MAY_PAUSE || Yes::MAY_PAUSE || No::MAY_PAUSE;

    #[inline(always)]
    fn call(lane: Lane, Nested((condition, yes, no)): Self::Args) -> Result<Yes::Output, Fault> {
        if C::call(lane, condition)? { Yes::call(lane, yes) } else { No::call(lane, no) }
    }

    fn write(composer: &mut Composer, parameters: &mut Parameters) -> String {
        let condition = C::write(composer, parameters);
        let (ty, name) = (composer.ty::<Yes::Output>(), composer.variable());
        composer.line(&format!("{ty} {name};"));
        composer.line(&format!("if ({condition}) {{"));
        for (write, close) in [Yes::write, No::write].into_iter().zip(["} else {", "}"]) {
            let value = write(composer, parameters);
            composer.line(&format!("{name} = {value};"));
            composer.line(close);
        }
        name
    }
}

/// A formula as a vectorised function of its leaves.
pub struct Fused<F>(PhantomData<F>);

impl<F: Formula> Elementwise<F::Args, (F::Output,)> for Fused<F> {
    const INFO: Info =
        Info { name: Self::NAME, params: &[], target: None, fastmath: false, tuple: false };
    const MAY_PAUSE: bool = F::MAY_PAUSE;
    type Callee = Composed<Self>;

    #[inline(always)]
    fn call_in(lane: Lane, args: F::Args) -> Result<(F::Output,), Fault> {
        F::call(lane, args).map(|value| (value,))
    }
}

impl<F: Formula> Composition for Fused<F> {
    const NAME: &'static str = "expression";

    fn write(composer: &mut Composer) {
        write_function::<F>(composer, "$n;");
    }
}

pub(crate) fn inner_loop<F: Formula>() -> cpu::Loop {
    cpu::compile::<Fused<F>, F::Args, (F::Output,)>()
}

/// Writes a C function `name` that takes an `rs::Cx` and the formula's parameters.
pub(crate) fn write_function<F: Formula>(composer: &mut Composer, name: &str) {
    let (result, types) = (composer.ty::<F::Output>(), composer.types::<F::Args>());
    let names: Vec<_> = (0..types.len()).map(|it| format!("x{it}")).collect();
    let list: String = types.iter().zip(&names).map(|(ty, it)| format!(", {ty} {it}")).collect();
    composer.line(&format!("static RS_FN {result} {name}(rs::Cx cx{list}) {{"));
    let value = F::write(composer, &mut names.into_iter());
    composer.line(&format!("return {value};"));
    composer.line("}");
}
