//! Whether a model is the one that a fit is of.

use crate::sml::{Fit, Model};
use crate::{Error, Result};

impl Fit {
    /// Refuses a model that is not the one fitted, whatever its data.
    pub(crate) fn check_model(&self, model: &dyn Model) -> Result<()> {
        let names: Vec<_> = model
            .parameters()
            .into_iter()
            .map(|spec| spec.name)
            .collect();
        let own: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| parameter.name.clone())
            .collect();
        let lists = [
            (&own, &names),
            (
                &self.description.specification,
                &model.describe().specification,
            ),
        ];
        let Some((own, other)) = lists.into_iter().find(|(own, other)| own != other) else {
            return Ok(());
        };
        let absent = |list: &[String], from: &[String]| {
            list.iter().find(|item| !from.contains(item)).cloned()
        };
        let cause = match (absent(own, other), absent(other, own)) {
            (Some(own), Some(other)) => format!("the fit has `{own}`, and the model `{other}`"),
            (Some(own), None) => format!("the fit has `{own}`, and the model does not"),
            (None, Some(other)) => format!("the model has `{other}`, and the fit does not"),
            (None, None) => "they declare their coefficients in different orders".into(),
        };
        Err(Error::invalid("the model is not the one fitted", cause))
    }
}
