//! Label selectors as kubectl's `--selector` writes them, such as `stage=canary,region in (eu, us)`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::api::names;

pub fn parse(text: &str) -> Result<LabelSelector, String> {
    let mut is_in_list = false;
    let separates = |letter| {
        is_in_list = letter == '(' || is_in_list && letter != ')';
        letter == ',' && !is_in_list
    };
    let read = |term: &str| {
        requirement(term.trim()).ok_or_else(|| {
            format!("{:?} is not a requirement such as stage=canary, !edge or region in (eu, us)", term.trim())
        })
    };
    let requirements = text.split(separates).map(read).collect::<Result<_, _>>()?;
    Ok(LabelSelector { match_expressions: Some(requirements), match_labels: None })
}

fn requirement(term: &str) -> Option<LabelSelectorRequirement> {
    let (key, operator, values) = if let Some((head, list)) = term.split_once('(') {
        let (key, operator) = match head.trim_end().rsplit_once(char::is_whitespace)? {
            (key, "in") => (key, "In"),
            (key, "notin") => (key, "NotIn"),
            _ => return None,
        };
        (key, operator, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
        (key, "In", vec![value])
    } else if let Some(key) = term.strip_prefix('!') {
        (key, "DoesNotExist", Vec::new())
    } else {
        (term, "Exists", Vec::new())
    };
    let values: Vec<String> = values.into_iter().map(|value| value.trim().to_owned()).collect();
    let is_valid = names::is_label_key(key.trim()) && values.iter().all(|value| names::is_label_value(value));
    is_valid.then(|| LabelSelectorRequirement {
        key: key.trim().to_owned(),
        operator: operator.to_owned(),
        values: (!values.is_empty()).then_some(values),
    })
}

#[cfg(test)]
mod tests {
    use kube::core::Selector;

    use super::*;

    fn printed(text: &str) -> Result<String, String> {
        parse(text).map(|selector| Selector::try_from(selector).unwrap().to_string())
    }

    #[test]
    fn every_form_is_read_whatever_the_spacing() {
        let text = " a = 1,b==2 , c!=3,d in ( 4 , 5 ),e notin(6), ! f,example.com/g";
        assert_eq!(printed(text).unwrap(), "a in (1),b in (2),c notin (3),d in (4,5),e notin (6),!f,example.com/g");
    }

    #[test]
    fn what_would_select_the_wrong_clusters_is_refused() {
        for text in ["", "a=1,", "stage: canary", "a=1 b=2", "a in (1", "a within (1)", "=1", "a=(1)"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn whatever_is_accepted_reads_back_from_kubes_own_spelling() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..5000 {
            let pieces = ["a", "a", "b", "=", "!=", "!", ",", " ", " in (", " notin (", ")", "é"];
            let text: String = (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect();
            if let Ok(spelling) = printed(&text) {
                assert_eq!(printed(&spelling), Ok(spelling), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 200);
    }
}
