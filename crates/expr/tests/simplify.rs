use dotile_expr::{BinaryOp::*, *};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const OPS: [BinaryOp; 17] = [
    Mul,
    Div,
    DivUnsigned,
    CeilDiv,
    Rem,
    RemUnsigned,
    Gcd,
    Min,
    MinUnsigned,
    Max,
    MaxUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
];
const PREDICATES: [Predicate; 6] = {
    use Predicate::*;
    [Equal, NotEqual, Less, LessUnsigned, LessOrEqual, LessOrEqualUnsigned]
};

fn literal() -> impl Strategy<Value = i8> {
    prop_oneof![-2..3i8, (0..8u32).prop_map(|bit| 1i8 << bit), (0..7u32).prop_map(|bit| 2i8.pow(bit) - 1), any::<i8>()]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 5000, failure_persistence: None, ..Config::default() })]

    /// Builds a random program on 8-bit integers, where wrapping is common, beside its plain values.
    #[test]
    fn simplifying_never_changes_a_value(
        inputs in any::<[i8; 4]>(),
        literals in [literal(), literal(), literal()],
        steps in prop::collection::vec((0..34usize, any::<[u8; 3]>()), 1..16),
    ) {
        let mut exprs = Exprs::default();
        let symbols = [inputs[0], inputs[1] & !15, inputs[2] & 7, inputs[3] & 3].map(i64::from);
        let per_thread = Variance { scope: 0, per_thread: true };
        let facts = [
            Facts::unknown(8),
            Facts::unknown(8).multiple_of(16),
            Facts::between(8, 0, 7).varying(per_thread),
            Facts::between(8, 0, 3),
        ];
        let mut known: Vec<(Expr, i64)> = facts.iter().zip(symbols).map(|(&f, v)| (exprs.symbol("s", f), v)).collect();
        known.extend(literals.map(|n| (exprs.constant(8, n.into()), n.into())));
        for (choice, picks) in steps {
            let [(x, a), (y, b), (z, c)] = picks.map(|pick| known[usize::from(pick) % known.len()]);
            let (expr, value) = match choice {
                0..17 => match OPS[choice].apply(8, a, b) {
                    Some(value) => (exprs.binary(OPS[choice], x, y), value),
                    None => continue,
                },
                17..23 => {
                    let compare = if picks[2] < 128 { Exprs::compare } else { Exprs::compare_by_distance };
                    let condition = compare(&mut exprs, PREDICATES[choice - 17], x, y);
                    (exprs.select(condition, x, z), if PREDICATES[choice - 17].apply(8, a, b) { a } else { c })
                }
                23..29 => (exprs.add(x, y), a + b),
                29..31 => (exprs.sub(x, y), a - b),
                _ => (exprs.mul(x, y), a * b),
            };
            let value = i64::from(value as i8);
            known.push((expr, value));
            let (signed, unsigned) = (exprs.cast(expr, 16), exprs.cast_unsigned(expr, 16));
            let (back, nibble) = (exprs.cast(signed, 8), exprs.cast(unsigned, 4));
            let bit = exprs.cast(expr, 1);
            let cases = [
                (expr, value),
                (signed, value),
                (unsigned, value & 255),
                (back, value),
                (nibble, value << 60 >> 60),
                (exprs.cast(bit, 8), -(value & 1)),
                (exprs.cast_unsigned(bit, 8), value & 1),
            ];
            for (expr, value) in cases {
                prop_assert_eq!(exprs.evaluate(expr, &symbols), Some(value), "{}", exprs.display(expr));
                let facts = exprs.facts(expr);
                prop_assert!((facts.min..=facts.max).contains(&value), "{} {:?}", exprs.display(expr), facts);
                prop_assert_eq!(value as u64 & !facts.ones & ((1 << facts.bits) - 1), 0, "{}", exprs.display(expr));
            }
        }
    }
}

#[test]
fn every_member_of_every_run_keeps_its_value() {
    for (start, divisor) in [(Facts::unknown(8), Facts::unknown(8)), (Facts::between(8, 0, 127), Facts::unknown(8))] {
        let mut exprs = Exprs::default();
        let facts = [start.multiple_of(8), Facts::between(8, 0, 1), divisor.multiple_of(4)];
        let [first, lane, variable] = facts.map(|facts| exprs.symbol("s", facts));
        let lane = exprs.scale(lane, 2);
        let divisors = [variable, exprs.constant(8, 4), exprs.constant(8, 24), exprs.constant(8, -8)];
        let launches: Vec<[i64; 3]> = (start.min..=start.max)
            .step_by(8)
            .flat_map(|first| {
                [-128, -12, 4, 8, 20].map(|variable| [first, first >> 3 & 1 ^ variable >> 2 & 1, variable])
            })
            .collect();
        for (offset, y) in (-2..10).flat_map(|offset| divisors.map(|y| (offset, y))) {
            for x in [first, exprs.add(first, lane)].map(|x| exprs.add_constant(x, offset)) {
                for op in [Div, DivUnsigned, Rem, RemUnsigned, And, ShiftRight, ShiftRightUnsigned] {
                    let built = exprs.binary(op, x, y);
                    for symbols in &launches {
                        let [a, b] = [x, y].map(|side| exprs.evaluate(side, symbols).unwrap());
                        let Some(value) = op.apply(8, a, b) else { continue };
                        assert_eq!(exprs.evaluate(built, symbols), Some(value), "{op:?} {a} {b}");
                    }
                }
                for (predicate, (x, y)) in PREDICATES.into_iter().flat_map(|p| [(p, (x, y)), (p, (y, x))]) {
                    let built = exprs.compare(predicate, x, y);
                    for symbols in &launches {
                        let [a, b, truth] = [x, y, built].map(|side| exprs.evaluate(side, symbols).unwrap());
                        assert_eq!(truth != 0, predicate.apply(8, a, b), "{predicate:?} {a} {b}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_run_takes_one_division_or_two_if_it_may_be_negative() {
    for (facts, divisions) in [(Facts::between(32, 0, 1 << 20), 1), (Facts::unknown(32), 2)] {
        let mut exprs = Exprs::default();
        let start = exprs.symbol("start", facts.multiple_of(8));
        let members: Vec<Expr> = (0..8).map(|offset| exprs.add_constant(start, offset)).collect();
        let mut quotients: Vec<Expr> = members.iter().map(|&member| exprs.with_constant(Div, member, 56)).collect();
        quotients.dedup();
        assert_eq!(quotients.len(), divisions);
    }
}

#[test]
fn identities_vanish() {
    let mut exprs = Exprs::default();
    let x = exprs.symbol("x", Facts::between(64, 0, i64::MAX));
    for (op, literal, expected) in [
        (Mul, 1, "x"),
        (Mul, 0, "0"),
        (Div, 1, "x"),
        (CeilDiv, 1, "x"),
        (CeilDiv, 32, "ceilDiv(x, 32)"),
        (Rem, 1, "0"),
        (Gcd, 0, "x"),
        (Gcd, 1, "1"),
        (And, 0, "0"),
        (And, -1, "x"),
        (Or, 0, "x"),
        (Or, -1, "-1"),
    ] {
        let built = exprs.with_constant(op, x, literal);
        assert_eq!(exprs.display(built).to_string(), expected, "{op:?} {literal}");
    }
    let (less, nothing) = (exprs.add_constant(x, -3), exprs.sub(x, x));
    assert_eq!(exprs.display(less).to_string(), "x - 3");
    assert_eq!(exprs.as_constant(nothing), Some(0));
}

#[test]
fn an_extension_splits_only_where_nothing_can_wrap() {
    let mut exprs = Exprs::default();
    let row = exprs.symbol("row", Facts::unknown(32).multiple_of(16));
    for (constant, expected) in [(15, "i64(row) + 15"), (17, "i64(row + 16) + 1")] {
        let narrow = exprs.add_constant(row, constant);
        let wide = exprs.cast(narrow, 64);
        assert_eq!(exprs.display(wide).to_string(), expected);
    }
}

#[test]
fn a_term_with_one_value_is_no_part() {
    let mut exprs = Exprs::default();
    let inner = Variance { scope: 1, per_thread: false };
    let x = exprs.symbol("x", Facts::unknown(32));
    let only = exprs.symbol("only", Facts::between(32, 3, 3).varying(inner));
    let even = exprs.symbol("even", Facts::unknown(32).multiple_of(2).varying(inner));
    for (term, factor, expected) in [(only, 4, "x + 12"), (even, 1 << 31, "x")] {
        let sum = exprs.sum(32, Sum { terms: [(x, 1), (term, factor)].into_iter().collect(), constant: 0 });
        assert_eq!(exprs.display(sum).to_string(), expected);
    }
}

#[test]
fn wide_integers_are_compared_and_chosen_in_32_bits_only_if_they_fit() {
    for (most, bits) in [(1000, 32), (i64::from(i32::MAX), 64)] {
        let mut exprs = Exprs::default();
        let index = exprs.symbol("index", Facts::between(32, -most, most));
        let (wide, last) = (exprs.cast(index, 64), exprs.constant(64, 127));
        let next = exprs.add_constant(wide, 1);
        let is_inside = exprs.compare(Predicate::Less, next, last);
        let chosen = exprs.select(is_inside, next, last);
        assert_eq!(exprs.bits(exprs.node(is_inside).operands()[0]), bits);
        for value in [-most, -1, 125, 126, most] {
            assert_eq!(exprs.evaluate(chosen, &[value]), Some(127.min(value + 1)));
        }
    }
}
