//! Refuses a template that would never finish. Handlebars itself follows partials that include each other until the
//! stack overflows.

use handlebars::Template;
use handlebars::template::{DecoratorTemplate, Parameter, TemplateElement};

const DEEPEST: usize = 32;
const DEEPEST_LOOPS: usize = 4;
/// Counted with every partial expanded where it is included.
const MOST_ELEMENTS: usize = 100_000;

pub fn check(template: &Template) -> Result<(), String> {
    let mut partials = Vec::new();
    find_partials(template, &mut partials);
    Walk { partials, elements: 0 }.enter(template, Depth::default())
}

struct Walk<'a> {
    partials: Vec<&'a DecoratorTemplate>,
    elements: usize,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    blocks: usize,
    loops: usize,
}

impl<'a> Walk<'a> {
    fn enter(&mut self, template: &'a Template, depth: Depth) -> Result<(), String> {
        self.elements += 1 + template.elements.len();
        if depth.blocks > DEEPEST {
            return Err(format!("blocks and partials nest over {DEEPEST} deep; does a partial include itself?"));
        }
        if depth.loops > DEEPEST_LOOPS || self.elements > MOST_ELEMENTS {
            return Err(format!("it nests over {DEEPEST_LOOPS} loops, or has over {MOST_ELEMENTS} parts; simplify it"));
        }
        for element in &template.elements {
            let is_loop = matches!(element, TemplateElement::HelperBlock(it) if it.name.as_name() == Some("each"));
            let deeper = Depth { blocks: depth.blocks + 1, loops: depth.loops + usize::from(is_loop) };
            for inner in bodies(element).into_iter().chain(self.included_by(element)) {
                self.enter(inner, deeper)?;
            }
        }
        Ok(())
    }

    /// Returns the partials that `element` may include. A computed name could refer to any of them.
    fn included_by(&self, element: &TemplateElement) -> Vec<&'a Template> {
        let (TemplateElement::PartialExpression(call) | TemplateElement::PartialBlock(call)) = element else {
            return Vec::new();
        };
        let may_be_meant = |partial: &&&DecoratorTemplate| match (&call.name, partial.params.first()) {
            (Parameter::Name(wanted), Some(Parameter::Literal(name))) => name == wanted.trim_matches(['\'', '"']),
            _ => true,
        };
        self.partials.iter().filter(may_be_meant).filter_map(|partial| partial.template.as_ref()).collect()
    }
}

fn bodies(element: &TemplateElement) -> Vec<&Template> {
    match element {
        TemplateElement::HelperBlock(block) => block.template.iter().chain(&block.inverse).collect(),
        TemplateElement::DecoratorBlock(block) | TemplateElement::PartialBlock(block) => {
            block.template.iter().collect()
        }
        _ => Vec::new(),
    }
}

fn find_partials<'a>(template: &'a Template, found: &mut Vec<&'a DecoratorTemplate>) {
    for element in &template.elements {
        if let TemplateElement::DecoratorBlock(partial) = element {
            found.push(partial);
        }
        bodies(element).into_iter().for_each(|inner| find_partials(inner, found));
    }
}
