//! Constants and polynomials for `f64`.
//!
//! Written by `scripts/derive_coefficients.py`. Do not edit.

#![allow(clippy::approx_constant)]

use super::routines::polynomial::horner;
use crate::device;

/// π / 2, as a sum.
pub const HALF_PI: f64 = 1.5707963267948966;
pub const HALF_PI_LOW: f64 = 6.123233995736766e-17;
pub const HALF_PI_LOWEST: f64 = -1.4973849048591698e-33;

/// 2 / π.
pub const TWO_OVER_PI: f64 = 0.6366197723675814;

/// ln 2.
pub const LN_2: f64 = 0.6931471805599453;

/// ln 2, as a sum. The first part times any exponent is exact.
pub const SHORT_LN_2: f64 = 0.6931471805598903;
pub const SHORT_LN_2_LOW: f64 = 5.497923018708371e-14;

/// 1 / ln 2.
pub const LOG2_E: f64 = 1.4426950408889634;

/// 1 / ln 10.
pub const LOG10_E: f64 = 0.4342944819032518;

/// log₁₀ 2, as a sum.
pub const LOG10_2: f64 = 0.3010299956639812;
pub const LOG10_2_LOW: f64 = -2.8037281277851704e-18;

/// 2 / 3, as a sum.
pub const TWO_THIRDS: f64 = 0.6666666666666666;
pub const TWO_THIRDS_LOW: f64 = 3.700743415417188e-17;

/// 1 / √2.
pub const SQRT_HALF: f64 = 0.7071067811865476;

/// 1 / ∛2.
pub const CBRT_HALF: f64 = 0.7937005259840998;

/// 1 / ∛4.
pub const CBRT_QUARTER: f64 = 0.6299605249474366;

/// 2 / √π.
pub const TWO_OVER_SQRT_PI: f64 = 1.1283791670955126;

/// The argument that `erfc_factor` is centred on.
pub const ERFC_PIVOT: f64 = 3.0;

/// From here on, `erfc` rounds to zero.
pub const ERFC_LIMIT: f64 = 28.0;

/// ln √(2π) - 1 / 2.
pub const STIRLING_CONSTANT: f64 = 0.4189385332046727;

/// π / 4, in fixed point.
pub const QUARTER_PI_FIXED: u64 = 0xc90f_daa2_2168_c235;

/// 2 / π, in fixed point. The first word is its integer part.
#[rustfmt::skip]
pub const TWO_OVER_PI_FIXED: [u64; 20] = [
    0x0000_0000_0000_0000, 0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561, 0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484, 0xe99c_7026_b45f_7e41, 0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f, 0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7, 0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b, 0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_6bab,
];

/// `(sin(x) - x) / x³`, of `x²`, on [0.0, 0.6418]. Adds a relative error of 2^-57.5.
#[device(inline)]
pub fn sin_tail(x: f64) -> f64 {
    let p = 1.5889722717600123e-10;
    let p = horner(p, x, -2.5050636760084284e-8);
    let p = horner(p, x, 2.7557312922499414e-6);
    let p = horner(p, x, -1.984126982761134e-4);
    let p = horner(p, x, 8.333333333319705e-3);
    horner(p, x, -0.1666666666666662)
}

/// `(cos(x) - 1) / x²`, of `x²`, on [0.0, 0.6418]. Adds a relative error of 2^-63.3.
#[device(inline)]
pub fn cos_tail(x: f64) -> f64 {
    let p = -1.1353442167395497e-11;
    let p = horner(p, x, 2.0875601297076505e-9);
    let p = horner(p, x, -2.755731343653207e-7);
    let p = horner(p, x, 2.4801587286233684e-5);
    let p = horner(p, x, -1.388888888886876e-3);
    let p = horner(p, x, 0.04166666666666657);
    horner(p, x, -0.5)
}

/// `(asin(x) - x) / x³`, of `x²`, on [0.0, 0.25]. Adds a relative error of 2^-55.9.
#[device(inline)]
pub fn asin_tail(x: f64) -> f64 {
    let p = 0.031911573809851414;
    let p = horner(p, x, -0.01622325831550492);
    let p = horner(p, x, 0.019527650668140276);
    let p = horner(p, x, 6.528189930464334e-3);
    let p = horner(p, x, 0.012169165189560646);
    let p = horner(p, x, 0.013885241872331333);
    let p = horner(p, x, 0.017359704208251125);
    let p = horner(p, x, 0.022371758078501693);
    let p = horner(p, x, 0.030381959136329136);
    let p = horner(p, x, 0.044642856828323974);
    let p = horner(p, x, 0.07500000000337059);
    horner(p, x, 0.16666666666665408)
}

/// `(atan(x) - x) / x³`, of `x²`, on [0.0, 1.0]. Adds a relative error of 2^-55.0.
#[device(inline)]
pub fn atan_tail(x: f64) -> f64 {
    let p = -2.025116260251804e-5;
    let p = horner(p, x, 2.229520798020747e-4);
    let p = horner(p, x, -1.1637635556416706e-3);
    let p = horner(p, x, 3.855149885175744e-3);
    let p = horner(p, x, -9.183051314940816e-3);
    let p = horner(p, x, 0.016976043093474297);
    let p = horner(p, x, -0.02582482956696007);
    let p = horner(p, x, 0.034066333084992545);
    let p = horner(p, x, -0.04092552937715042);
    let p = horner(p, x, 0.046739117064125695);
    let p = horner(p, x, -0.05239220076999023);
    let p = horner(p, x, 0.05877304422433359);
    let p = horner(p, x, -0.06665859714686923);
    let p = horner(p, x, 0.0769221283902933);
    let p = horner(p, x, -0.09090901226322345);
    let p = horner(p, x, 0.11111110678151066);
    let p = horner(p, x, -0.14285714271310782);
    let p = horner(p, x, 0.19999999999754514);
    horner(p, x, -0.33333333333331855)
}

/// `(sinh(x) - x) / x³`, of `x²`, on [0.0, 0.1204]. Adds a relative error of 2^-61.7.
#[device(inline)]
pub fn sinh_tail(x: f64) -> f64 {
    let p = 2.5109198505642873e-8;
    let p = horner(p, x, 2.755724374367396e-6);
    let p = horner(p, x, 1.9841269886597426e-4);
    let p = horner(p, x, 8.333333333321436e-3);
    horner(p, x, 0.16666666666666677)
}

/// `(cosh(x) - 1) / x²`, of `x²`, on [0.0, 0.1204]. Adds a relative error of 2^-58.0.
#[device(inline)]
pub fn cosh_tail(x: f64) -> f64 {
    let p = 2.7631607475767666e-7;
    let p = horner(p, x, 2.480148898251831e-5);
    let p = horner(p, x, 1.3888888948005102e-3);
    let p = horner(p, x, 0.04166666666651126);
    horner(p, x, 0.5000000000000013)
}

/// `(exp(x) - 1 - x) / x²`, on [-0.3469, 0.3469]. Adds a relative error of 2^-55.5.
#[device(inline)]
pub fn exp_tail(x: f64) -> f64 {
    let p = 2.5061067772864615e-8;
    let p = horner(p, x, 2.762636527498887e-7);
    let p = horner(p, x, 2.755738528313361e-6);
    let p = horner(p, x, 2.480150437514743e-5);
    let p = horner(p, x, 1.9841269742939516e-4);
    let p = horner(p, x, 1.388888893241409e-3);
    let p = horner(p, x, 8.333333333379035e-3);
    let p = horner(p, x, 0.041666666666573586);
    let p = horner(p, x, 0.16666666666666605);
    horner(p, x, 0.5000000000000006)
}

/// `(exp2(x) - 1) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-57.4.
#[device(inline)]
pub fn exp2_tail(x: f64) -> f64 {
    let p = 4.450468431069368e-10;
    let p = horner(p, x, 7.073762855626082e-9);
    let p = horner(p, x, 1.0178083193384284e-7);
    let p = horner(p, x, 1.3215435412374088e-6);
    let p = horner(p, x, 1.5252733814483447e-5);
    let p = horner(p, x, 1.5403530456821124e-4);
    let p = horner(p, x, 1.33335581463712e-3);
    let p = horner(p, x, 9.618129107594384e-3);
    let p = horner(p, x, 0.0555041086648223);
    let p = horner(p, x, 0.2402265069591013);
    horner(p, x, 0.6931471805599453)
}

/// `(ln(1 + x) - x) / x²`, on [-0.2929, 0.4142]. Adds a relative error of 2^-56.7.
#[device(inline)]
pub fn ln_tail(x: f64) -> f64 {
    let p = 0.026088334273022325;
    let p = horner(p, x, -0.05993665867612272);
    let p = horner(p, x, 0.06526612345016444);
    let p = horner(p, x, -0.056818465460697964);
    let p = horner(p, x, 0.05660875786075438);
    let p = horner(p, x, -0.06194020120681089);
    let p = horner(p, x, 0.06685582612524037);
    let p = horner(p, x, -0.07149932883131245);
    let p = horner(p, x, 0.07691466005556281);
    let p = horner(p, x, -0.08332867194515957);
    let p = horner(p, x, 0.09090925688648385);
    let p = horner(p, x, -0.1000001769524899);
    let p = horner(p, x, 0.11111111153867531);
    let p = horner(p, x, -0.12499999613537095);
    let p = horner(p, x, 0.14285714278650946);
    let p = horner(p, x, -0.1666666667118321);
    let p = horner(p, x, 0.2000000000009386);
    let p = horner(p, x, -0.24999999999976463);
    let p = horner(p, x, 0.33333333333333);
    horner(p, x, -0.5000000000000003)
}

/// `(2 atanh(x) - 2x - 2x³ / 3) / x⁵`, of `x²`, on [0.0, 0.02944]. Adds a relative error of 2^-66.3.
#[device(inline)]
pub fn atanh_tail(x: f64) -> f64 {
    let p = 0.1319624536354717;
    let p = horner(p, x, 0.13256825805803052);
    let p = horner(p, x, 0.1538675703013692);
    let p = horner(p, x, 0.1818178437252984);
    let p = horner(p, x, 0.22222222519876308);
    let p = horner(p, x, 0.28571428570099733);
    horner(p, x, 0.40000000000002256)
}

/// `1 / cbrt(x)`, on [1.0, 2.0]. Adds a relative error of 2^-17.4.
#[device(inline)]
pub fn inverse_cbrt(x: f64) -> f64 {
    let p = -0.017014530950169048;
    let p = horner(p, x, 0.1560378613958927);
    let p = horner(p, x, -0.5977732817779452);
    let p = horner(p, x, 1.2436406998852882);
    let p = horner(p, x, -1.5659248592544344);
    horner(p, x, 1.7810283534102314)
}

/// `erf(x) / x - 1`, of `x²`, on [0.0, 0.25]. Adds a relative error of 2^-55.9.
#[device(inline)]
pub fn erf_tail(x: f64) -> f64 {
    let p = 1.4699400376791563e-6;
    let p = horner(p, x, -1.4843030346230125e-5);
    let p = horner(p, x, 1.2053211439023484e-4);
    let p = horner(p, x, -8.54829487252914e-4);
    let p = horner(p, x, 5.223977334770535e-3);
    let p = horner(p, x, -0.026866170630004148);
    let p = horner(p, x, 0.11283791670913805);
    let p = horner(p, x, -0.37612638903183265);
    horner(p, x, 0.12837916709551256)
}

/// `(1 + 2x) exp(x²) erfc(x)`, of `(x - ERFC_PIVOT) / (x + ERFC_PIVOT)`, on [-0.7143, 0.8065]. Adds a relative error of 2^-53.6.
#[device(inline)]
pub fn erfc_factor(x: f64) -> f64 {
    let p = 7.812733434159287e-8;
    let p = horner(p, x, -6.214629229734726e-8);
    let p = horner(p, x, -6.010944734418435e-7);
    let p = horner(p, x, 2.7889006843713847e-7);
    let p = horner(p, x, 3.4702277536618224e-6);
    let p = horner(p, x, -6.865067954317428e-7);
    let p = horner(p, x, -2.010304988125348e-5);
    let p = horner(p, x, 4.933329686011284e-6);
    let p = horner(p, x, 1.251008864835282e-4);
    let p = horner(p, x, -1.0515615034405826e-4);
    let p = horner(p, x, -7.798326693434432e-4);
    let p = horner(p, x, 1.8886898518313026e-3);
    let p = horner(p, x, 2.5293918696315323e-3);
    let p = horner(p, x, -0.023770514877891235);
    let p = horner(p, x, 0.0683080273402977);
    let p = horner(p, x, -0.1192736634169664);
    let p = horner(p, x, 0.12964515870287108);
    let p = horner(p, x, -0.04756229435342543);
    let p = horner(p, x, -0.1356211061245821);
    horner(p, x, 1.2530080582697296)
}

/// `ln Γ(1 + x) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-54.4.
#[device(inline)]
pub fn ln_gamma_near_1(x: f64) -> f64 {
    let p = -0.1990934488034178;
    let p = horner(p, x, 0.21804552926464046);
    let p = horner(p, x, 0.11122084076387521);
    let p = horner(p, x, -0.13432712476971248);
    let p = horner(p, x, -0.11502767376118056);
    let p = horner(p, x, 0.1336293977175619);
    let p = horner(p, x, -0.027050366376646356);
    let p = horner(p, x, 0.02276027008334684);
    let p = horner(p, x, -0.056463537592483536);
    let p = horner(p, x, 0.06113789740717133);
    let p = horner(p, x, -0.058354422821215106);
    let p = horner(p, x, 0.06171889530608561);
    let p = horner(p, x, -0.06670557275735467);
    let p = horner(p, x, 0.07150831573099908);
    let p = horner(p, x, -0.0769308401339717);
    let p = horner(p, x, 0.08334890604211223);
    let p = horner(p, x, -0.09095404451635003);
    let p = horner(p, x, 0.10009967008829715);
    let p = horner(p, x, -0.1113342669519182);
    let p = horner(p, x, 0.12550966383912984);
    let p = horner(p, x, -0.14404989670687135);
    let p = horner(p, x, 0.1695571770827016);
    let p = horner(p, x, -0.2073855510297441);
    let p = horner(p, x, 0.27058080842719223);
    let p = horner(p, x, -0.4006856343865253);
    let p = horner(p, x, 0.8224670334241144);
    horner(p, x, -0.5772156649015329)
}

/// `ln Γ(2 + x) / x`, on [-0.5, 0.5]. Adds a relative error of 2^-53.1.
#[device(inline)]
pub fn ln_gamma_near_2(x: f64) -> f64 {
    let p = -6.16775744671224e-7;
    let p = horner(p, x, 1.2148936075847236e-6);
    let p = horner(p, x, -1.9389372647603445e-6);
    let p = horner(p, x, 4.25637108280374e-6);
    let p = horner(p, x, -9.470512985229296e-6);
    let p = horner(p, x, 2.053520616405529e-5);
    let p = horner(p, x, -4.492076069384547e-5);
    let p = horner(p, x, 9.945378515638171e-5);
    let p = horner(p, x, -2.2315531800029108e-4);
    let p = horner(p, x, 5.096698046522161e-4);
    let p = horner(p, x, -1.1927538800428482e-3);
    let p = horner(p, x, 2.890510319643418e-3);
    let p = horner(p, x, -7.3855510295501295e-3);
    let p = horner(p, x, 0.020580808427981365);
    let p = horner(p, x, -0.06735230105318944);
    let p = horner(p, x, 0.3224670334241122);
    horner(p, x, 0.42278433509846713)
}

/// `x (ln Γ(x) - (x - 1/2) ln x + x - ln √(2π))`, of `1 / x²`, on [0.0, 0.01563]. Adds a relative error of 2^-56.7.
#[device(inline)]
pub fn stirling_tail(x: f64) -> f64 {
    let p = 7.586448913080548e-4;
    let p = horner(p, x, -5.937980688424302e-4);
    let p = horner(p, x, 7.936391241751441e-4);
    let p = horner(p, x, -2.7777777353136367e-3);
    horner(p, x, 0.08333333333328093)
}
