use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const TAG: &str = "q3Zx9LmT0bVw7RkA2sYd8HnC5uEj1oPf4GiK6MzXt_A";
const HEX: &str = "9f3a61c07be2d4588a10c6f7e93b2d45";

fn forged(recipe: &str, state: &str) -> String {
    recipe.parse::<Forgery>().unwrap().apply(state, state)
}

#[test]
fn changes_a_value_and_encodes_it_again() {
    let jwt = |header: &str, claims: &str, tag: &str| {
        format!("{}.{}.{tag}", BASE64.encode(header), BASE64.encode(claims))
    };
    let (header, claims) = (r#"{"alg":"HS256"}"#, r#"{"admin": false, "sum": 9}"#);
    let state = jwt(header, claims, TAG);
    assert_eq!(forged("raise 1", &state), jwt(header, r#"{"admin": true, "sum": 9}"#, TAG));
    assert_eq!(forged("raise 2", &state), jwt(header, r#"{"admin": false, "sum": 10}"#, TAG));
    assert_eq!(forged("alg-none", &state), jwt(r#"{"alg":"none"}"#, claims, ""));
    assert_eq!(forged("lower 0", "7b226e223a357d"), "7b226e223a347d");
    assert_eq!(forged("raise 1", "step=1&sum=5"), "step=1&sum=6");
}

#[test]
fn finds_the_tag_wherever_it_stands() {
    for (state, without) in [
        (format!("a.1.{TAG}"), "a.1"),
        (format!("{HEX}:step2"), "step2"),
        (format!(r#"{{"n": 1, "sig": "{HEX}"}}"#), r#"{"n": 1}"#),
        (format!(r#"{{"mac":"{HEX}","id":"{TAG}"}}"#), &format!(r#"{{"id":"{TAG}"}}"#)),
        (format!("n=1&sig={HEX}"), "n=1"),
    ] {
        assert_eq!(forged("drop-tag", &state), without);
    }
    assert_eq!(forged("shorten-tag 64", &format!("a.{HEX}")), "a.9f");
    assert!(ParsedState::of(r#"{"step":"disclosure","at":1767225600}"#).tag().is_none());
}

#[test]
fn another_spelling_is_no_forgery() {
    let (state, hex) = (format!("a.{TAG}"), format!("a:{HEX}"));
    for sent in [format!("{state}="), state.replace("_A", "/B"), state.replace("9L", "9 éL")] {
        assert!(same_bytes(&state, &sent), "{sent}");
    }
    assert!(same_bytes(&hex, &format!("a:{}A", HEX.to_uppercase())));
    assert!(same_bytes(&hex, &format!("{hex}.x")));
    assert!(!same_bytes("stepa", "stepb"));
    for recipe in ["edit-tag", "edit-tag-end", "shorten-tag 1", "drop-tag", "raise 0"] {
        assert!(!same_bytes(&state, &forged(recipe, &state)), "{recipe}");
        assert!(!same_bytes(&hex, &forged(recipe, &hex)), "{recipe}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_recipe_alters_any_state_and_can_be_found_again(
        state in r#"([a-f0-9]{8}|[A-Za-z0-9_-]{12}|[ -~é😀]|":"){0,6}"#,
        donor in "[ -~é]{0,20}",
        pick: prop::sample::Index,
    ) {
        let (own, other) = (ParsedState::of(&state), ParsedState::of(&donor));
        for recipes in Forgery::by_kind(&own).filter(|recipes| !recipes.is_empty()) {
            let recipe = *pick.get(&recipes);
            prop_assert_eq!(recipe.to_string().parse(), Ok(recipe));
            prop_assert_ne!(&recipe.apply(&state, &donor), &state);
            if let Some(made) = recipe.attempt(&own, &other) {
                let (found, _) = Forgery::explain(&state, &[&donor], &made).unwrap();
                prop_assert_eq!(found.apply(&state, &donor), made);
            }
        }
    }
}
