//! Writes a typed Rust view of each op and enum from TableGen's records.

use serde_json::Value as Record;

pub struct Ods<'a> {
    records: &'a Record,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Optional,
    Variadic,
}

fn text<'a>(record: &'a Record, field: &str) -> &'a str {
    record[field].as_str().unwrap_or_default()
}

fn list(record: &Record) -> &[Record] {
    record.as_array().map_or(&[], Vec::as_slice)
}

fn is_a(record: &Record, class: &str) -> bool {
    list(&record["!superclasses"]).iter().any(|name| name == class)
}

fn snake_case(name: &str) -> String {
    name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.to_string() }).collect()
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

impl<'a> Ods<'a> {
    pub fn new(records: &'a Record) -> Self {
        Self { records }
    }

    /// The C++ classes of one dialect's ops.
    pub fn classes_of(&self, dialect: &str) -> Vec<&'a str> {
        self.all("BaseOp").filter(|op| self.dialect(op) == dialect).map(|op| text(op, "!name")).collect()
    }

    pub fn rust(&self) -> String {
        let kinds: String =
            self.all("BaseOp").map(|op| format!("{} = {:?}, ", view_name(op), self.op_name(op))).collect();
        let enums: String = self.all("Keywords").map(|keywords| self.keywords(keywords)).collect();
        let views: String = self.all("BaseOp").map(|op| self.view(op)).collect();
        format!(
            "macro_rules! with_own_ops {{ ($then:ident! {{ $($more:tt)* }}) => {{ $then! {{ {kinds} $($more)* }} }} }}\n{enums}{views}"
        )
    }

    fn all(&self, class: &str) -> impl Iterator<Item = &'a Record> {
        list(&self.records["!instanceof"][class]).iter().map(|name| &self.records[name.as_str().unwrap_or_default()])
    }

    fn resolve(&self, reference: &Record) -> &'a Record {
        &self.records[text(reference, "def")]
    }

    fn dialect(&self, op: &Record) -> &'a str {
        text(self.resolve(&op["opDialect"]), "name")
    }

    fn op_name(&self, op: &Record) -> String {
        format!("{}.{}", self.dialect(op), text(op, "opName"))
    }

    /// The names and constraints of a list of arguments or results.
    fn fields(&self, dag: &'a Record) -> Vec<(&'a str, &'a Record)> {
        let field = |pair: &'a Record| {
            let record = self.resolve(&pair[0]);
            let constraint = if is_a(record, "OpVariable") { self.resolve(&record["constraint"]) } else { record };
            (pair[1].as_str().unwrap_or_default(), constraint)
        };
        list(&dag["args"]).iter().map(field).collect()
    }

    fn keywords(&self, keywords: &Record) -> String {
        let cases = list(&keywords["enumerants"]).iter().map(|case| self.resolve(case));
        let cases: String =
            cases.map(|case| format!("{} = {}, ", camel_case(text(case, "str")), case["value"])).collect();
        format!("keywords! {{ {}: {cases} }}\n", text(keywords, "className"))
    }

    fn view(&self, op: &'a Record) -> String {
        let name = view_name(op);
        let (attributes, operands): (Vec<_>, Vec<_>) =
            self.fields(&op["arguments"]).into_iter().partition(|(_, constraint)| is_a(constraint, "Attr"));
        let counts: Vec<Count> = operands.iter().map(|(_, constraint)| count(constraint)).collect();
        let flexible = counts.iter().filter(|&&count| count != Count::One).count();
        let mut methods = String::new();
        let (mut parameters, mut groups) = (vec![], vec![]);
        for (index, ((field, _), count)) in operands.iter().zip(&counts).enumerate() {
            let field = snake_case(field);
            let range = match (flexible, counts.iter().position(|&count| count != Count::One)) {
                (1, Some(place)) => format!("self.0.flexible_group({index}, {place}, {})", counts.len()),
                (0, _) => format!("({index}..{})", index + 1),
                _ => format!("self.0.sized_group({index})"),
            };
            let (returned, taken, read, group) = match count {
                Count::One => ("Value", "Value", format!("self.0.operand({range}.start)"), format!("&[{field}]")),
                Count::Optional => {
                    let read = format!("{range}.next().map(|i| self.0.operand(i))");
                    ("Option<Value>", "Option<Value>", read, format!("{field}.as_slice()"))
                }
                Count::Variadic => {
                    ("Vec<Value>", "&[Value]", format!("{range}.map(|i| self.0.operand(i)).collect()"), field.clone())
                }
            };
            methods += &format!("pub fn {field}(self) -> {returned} {{ {read} }}\n");
            parameters.push(format!("{field}: {taken}"));
            groups.push(group);
        }
        for (index, (field, constraint)) in self.fields(&op["results"]).into_iter().enumerate() {
            methods += &match count(constraint) {
                Count::One => format!("pub fn {field}(self) -> Value {{ self.0.result({index}) }}\n"),
                _ => format!("pub fn {field}(self) -> Vec<Value> {{ self.0.results().collect() }}\n"),
            };
        }
        methods.extend(attributes.iter().map(|(field, constraint)| self.attribute(field, constraint)));
        let operands = if flexible > 1 { "sized_operands" } else { "operand_groups" };
        format!(
            "view! {{ #[doc = {:?}] {name} }}\nimpl {name} {{\n{methods}\
             /// The op with these operands. Add its attributes and result types.\n\
             pub fn spec({}) -> OpSpec {{ OpSpec::new(Kind::{name}).{operands}(&[{}]) }}\n}}\n",
            format!("`{}`: {}.", self.op_name(op), text(op, "summary")),
            parameters.join(", "),
            groups.join(", ")
        )
    }

    fn attribute(&self, field: &str, constraint: &Record) -> String {
        let wrapped = is_a(constraint, "DefaultValuedAttr") || is_a(constraint, "OptionalAttr");
        let base = if wrapped { self.resolve(&constraint["baseAttr"]) } else { constraint };
        let default = text(constraint, "defaultValue");
        let (returned, read) = match text(base, "!name") {
            name if is_a(base, "Keywords") => {
                let read = format!(".and_then(Attr::as_int).and_then({name}::from_code)");
                match default.split_once("::K_") {
                    _ if is_a(constraint, "OptionalAttr") => (format!("Option<{name}>"), read),
                    Some((_, word)) => (name.into(), format!("{read}.unwrap_or({name}::{})", camel_case(word))),
                    None => (name.into(), format!("{read}.unwrap_or({name}::ALL[0])")),
                }
            }
            "I16Attr" | "I32Attr" | "I64Attr" if !is_a(constraint, "OptionalAttr") => {
                ("i64".into(), format!(".and_then(Attr::as_int).unwrap_or({})", default.parse().unwrap_or(0)))
            }
            "BoolAttr" => ("bool".into(), format!(".and_then(Attr::as_bool).unwrap_or({})", default == "true")),
            "UnitAttr" => ("bool".into(), ".is_some()".into()),
            "DenseI32ArrayAttr" | "DenseI64ArrayAttr" if !is_a(constraint, "OptionalAttr") => {
                ("Vec<i64>".into(), ".and_then(Attr::as_ints).unwrap_or_default()".into())
            }
            "StrAttr" | "SymbolNameAttr" | "FlatSymbolRefAttr" => {
                ("String".into(), ".and_then(Attr::as_string).unwrap_or_default()".into())
            }
            _ => ("Option<Attr>".into(), String::new()),
        };
        format!("pub fn {}(self) -> {returned} {{ self.0.attr({field:?}){read} }}\n", snake_case(field))
    }
}

fn view_name(op: &Record) -> &str {
    text(op, "!name").strip_suffix("Op").unwrap_or_default()
}

fn count(constraint: &Record) -> Count {
    match () {
        () if is_a(constraint, "Optional") => Count::Optional,
        () if is_a(constraint, "Variadic") => Count::Variadic,
        () => Count::One,
    }
}
