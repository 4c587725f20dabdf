//! Mutates valid IR. Whatever comes of it gets an ordinary error, or prints as it reads and can be lowered or refused.
//!
//! For a longer run: `DOTILE_FUZZ_CASES=100000 cargo test --release -p dotile --lib fuzz -- --nocapture`.
//! `DOTILE_FUZZ_FIRST` numbers the first case.

use super::Optimizer;
use crate::pipeline;

const OPS: &str = include_str!("../../../../test/dialects/ops.mlir");
const KERNEL: &str = include_str!("../../../../examples/matmul/kernel.ttgir");
const NUMBERS: &[&str] =
    &["0", "1", "2", "3", "4", "8", "16", "32", "64", "128", "-1", "4096", "2147483647", "9999999999"];
const ELEMENTS: &[&str] =
    &["i1", "i8", "i16", "i32", "i64", "f8E5M2", "f16", "bf16", "f32", "f64", "index", "!tt.ptr<f32>"];

/// Knuth's linear congruential generator, so that a case's number fixes it for ever.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A module for each group of functions in `OPS`, with only the aliases that it uses, and a real kernel.
fn seeds() -> Vec<String> {
    let lines: Vec<_> = OPS.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut groups = lines.split(|line| line.is_empty());
    let (module, aliases) = groups.next().and_then(<[_]>::split_last).expect("the file starts with aliases");
    let with_alias = |text: String, alias: &&str| match alias.split_once(" = ") {
        Some((name, _)) if tokens(&text).contains(&name) => format!("{alias}\n{text}"),
        _ => text,
    };
    let functions = groups.filter(|group| group.len() > 1).map(|group| format!("{module}\n{}\n}}\n", group.join("\n")));
    functions.map(|text| aliases.iter().rev().fold(text, with_alias)).chain([KERNEL.into()]).collect()
}

/// Names, numbers and single marks. A shape is split into its extents and its element.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens: Vec<&str> = vec![];
    while let Some(first) = text.chars().next() {
        let rest = &text[1..];
        let length = match first {
            '0'..='9' => rest.find(|c: char| !c.is_ascii_digit()),
            'x' if tokens.last().is_some_and(|last| last.parse::<u64>().is_ok()) => Some(0),
            'a'..='z' | 'A'..='Z' | '#' | '!' | '%' | '@' => {
                rest.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
            }
            _ => Some(0),
        };
        let (token, rest) = text.split_at(1 + length.unwrap_or(rest.len()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

fn mutate(seed: &str, random: &mut Random) -> String {
    let mut tokens = tokens(seed);
    let is_number = |token: &str| token.starts_with(|c: char| c.is_ascii_digit());
    for _ in 0..1 + random.below(2) {
        // Most changes to marks and keywords end in the parser, so most changes are to other tokens.
        let is_careful = random.below(8) > 0;
        let matters = |token: &str| is_number(token) || ELEMENTS.contains(&token) || token.starts_with(['#', '%', '!']);
        let places: Vec<_> = (0..tokens.len()).filter(|&at| !is_careful || matters(tokens[at])).collect();
        let at = random.pick(&places);
        let old = tokens[at];
        let new = if is_number(old) {
            random.pick(NUMBERS)
        } else if ELEMENTS.contains(&old) {
            random.pick(ELEMENTS)
        } else if is_careful {
            random.pick(&tokens.iter().copied().filter(|token| token.get(..1) == old.get(..1)).collect::<Vec<_>>())
        } else {
            [random.pick(&tokens), ""][random.below(2)]
        };
        // A change to one spelling of a type rarely parses, so half of the changes apply wherever the context recurs.
        let context = |tokens: &[&str], at: usize| tokens[at.saturating_sub(1)..(at + 2).min(tokens.len())].concat();
        let (everywhere, wanted) = (random.below(2) == 0, context(&tokens, at));
        let is_changed =
            |&other: &usize| other == at || everywhere && tokens[other] == old && context(&tokens, other) == wanted;
        (0..tokens.len()).filter(is_changed).collect::<Vec<_>>().into_iter().for_each(|at| tokens[at] = new);
    }
    tokens.concat()
}

/// Whether the text was valid, or what went wrong with it.
fn judge(text: &str, printer: &Optimizer, lowering: &Optimizer) -> Result<bool, String> {
    let is_ordinary = |errors: &str| {
        let faults = ["error: invalid: ", "error: unsupported: ", "error: over a limit: "];
        errors.starts_with("case:")
            && errors.lines().next().is_some_and(|line| faults.iter().any(|fault| line.contains(fault)))
    };
    let printed = printer.run("case", text);
    if printed.failed {
        return if is_ordinary(&printed.errors) { Ok(false) } else { Err(printed.errors) };
    }
    let again = printer.run("case", &printed.text);
    if again.text != printed.text {
        return Err(format!("what it prints does not read back the same\n{}", again.errors));
    }
    // MLIR's verifiers say "'name' op ...", and can only be objecting to what a pass made.
    let lowered = lowering.run("case", text);
    if lowered.failed && (!is_ordinary(&lowered.errors) || lowered.errors.contains("' op ")) {
        Err(lowered.errors)
    } else {
        Ok(true)
    }
}

#[test]
fn mutants_are_refused_or_handled() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, cases) = (setting("DOTILE_FUZZ_FIRST", 0), setting("DOTILE_FUZZ_CASES", 2000));
    let steps =
        pipeline::optimizations(&crate::Options::default(), true, false).into_iter().chain(pipeline::dot_lowerings());
    let passes = steps.map(|step| step.to_string()).collect::<Vec<_>>().join(",");
    let optimizer = |passes: &str| Optimizer::new(&format!("builtin.module({passes})")).unwrap();
    let printer = optimizer("");
    let lowerings = ["", "refine-dots,canonicalize,"].map(|first| optimizer(&format!("{first}{passes},lower-to-llvm")));
    let seeds = seeds();
    for seed in &seeds {
        assert_eq!(judge(seed, &printer, &lowerings[0]), Ok(true), "{seed}");
    }
    let (mut valid, mut failures) = (0, 0);
    for case in first..first + cases {
        let mut random = Random(case.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let text = mutate(&seeds[random.below(seeds.len())], &mut random);
        match judge(&text, &printer, &lowerings[random.below(2)]) {
            Ok(is_valid) => valid += u64::from(is_valid),
            Err(why) => {
                println!("case {case}: {why}\n{text}");
                failures += 1;
            }
        }
    }
    println!("{valid} of {cases} mutants were valid");
    assert_eq!(failures, 0);
    assert!(cases < 100 || (cases / 20..cases).contains(&valid), "the mutations no longer reach the verifiers");
}
