//! What is measured: the functions, their bounds, and the two precisions.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn name(self) -> &'static str {
        self.choose("f32", "f64")
    }

    pub fn fraction_bits(self) -> i32 {
        self.choose(23, 52)
    }

    pub fn bias(self) -> i32 {
        self.choose(127, 1023)
    }

    pub fn round(self, x: f64) -> f64 {
        self.choose((x as f32).into(), x)
    }

    pub fn choose<T>(self, single: T, double: T) -> T {
        if self == Self::Single { single } else { double }
    }
}

macro_rules! functions {
    ($($variant:ident: $name:literal, $arity:literal, $bound:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $($variant,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }

            /// The bound in ulp, or 0 where only the correctly rounded result will do. For a method of std it is
            /// that of OpenCL's full profile.
            pub fn bound(self) -> f64 {
                match self { $(Self::$variant => $bound,)* }
            }
        }
    };
}

functions! {
    Divide: "/", 2, 0.0;
    Remainder: "%", 2, 0.0;
    Sqrt: "sqrt", 1, 0.0;
    MulAdd: "mul_add", 3, 0.0;
    Sin: "sin", 1, 4.0;
    Cos: "cos", 1, 4.0;
    Tan: "tan", 1, 5.0;
    Asin: "asin", 1, 4.0;
    Acos: "acos", 1, 4.0;
    Atan: "atan", 1, 5.0;
    Atan2: "atan2", 2, 6.0;
    Sinh: "sinh", 1, 4.0;
    Cosh: "cosh", 1, 4.0;
    Tanh: "tanh", 1, 5.0;
    Asinh: "asinh", 1, 4.0;
    Acosh: "acosh", 1, 4.0;
    Atanh: "atanh", 1, 5.0;
    Exp: "exp", 1, 3.0;
    Exp2: "exp2", 1, 3.0;
    ExpM1: "exp_m1", 1, 3.0;
    Ln: "ln", 1, 3.0;
    Log2: "log2", 1, 3.0;
    Log10: "log10", 1, 3.0;
    Ln1p: "ln_1p", 1, 2.0;
    Powf: "powf", 2, 16.0;
    Cbrt: "cbrt", 1, 2.0;
    Hypot: "hypot", 2, 4.0;
    Erf: "erf", 1, 3.0;
    Erfc: "erfc", 1, 5.0;
    LnGamma: "ln_gamma", 1, 8.0;
}
