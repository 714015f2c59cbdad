//! A shop whose last tool has a name that does not say whether it reads.

use std::collections::HashMap;

use serde_json::json;

use crate::slips::{own_tools, refusal, text};

pub fn carts(if_empty: &'static str) {
    let tool = |name: &str, key: &str| {
        let schema =
            json!({"type": "object", "properties": {key: {"type": "string"}}, "required": [key]});
        json!({"name": name, "inputSchema": schema})
    };
    let tools =
        vec![tool("create_cart", "name"), tool("add_item", "cart"), tool("average_price", "cart")];
    let mut items: HashMap<String, usize> = HashMap::new();
    own_tools(tools, move |params| {
        let given = |key: &str| params["arguments"][key].as_str();
        let cart = given("cart").and_then(|name| items.get_mut(name));
        match (params["name"].as_str(), cart, given("name")) {
            (Some("create_cart"), _, Some(name)) if !name.is_empty() => {
                items.entry(name.to_owned()).or_default();
                text(&format!("Created cart {name}"))
            }
            (Some("add_item"), Some(count), _) => {
                *count += 1;
                text("Added.")
            }
            (Some("average_price"), Some(0), _) => refusal(if_empty),
            (Some("average_price"), Some(_), _) => text("2.5"),
            _ => refusal("No such cart."),
        }
    });
}
