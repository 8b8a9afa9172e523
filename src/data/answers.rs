//! What people answered in each situation: a choice, a ranking, or a best and a worst.

use super::people::Ids;
use crate::Result;

/// The form of the answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The data are a design.
    None,
    Choice,
    Ranking,
    BestWorst,
}

/// One pick from what the earlier picks of its situation have left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pick<'a> {
    /// The table rows on offer, the picked one leading.
    pub rows: &'a [u32],
    /// 1, or −1 where the worst was picked.
    pub sign: f64,
}

/// The answer columns, read for every table row.
pub(super) enum Marks<'a> {
    None,
    Choice(Vec<bool>),
    Ranking(&'a str, &'a [f64]),
    BestWorst(Vec<bool>, Vec<bool>),
}

/// One situation's available rows, and what names them in errors.
pub(super) struct Offer<'a> {
    pub rows: &'a [u32],
    pub ids: &'a Ids,
    pub alternative: &'a str,
}

impl Marks<'_> {
    pub fn answer(&self) -> Answer {
        match self {
            Self::None => Answer::None,
            Self::Choice(_) => Answer::Choice,
            Self::Ranking(..) => Answer::Ranking,
            Self::BestWorst(..) => Answer::BestWorst,
        }
    }

    /// Whether the row is marked as picked at any stage.
    pub fn is_marked(&self, row: usize) -> bool {
        match self {
            Self::None => false,
            Self::Choice(chosen) => chosen[row],
            Self::Ranking(_, ranks) => ranks[row] >= 1.0,
            Self::BestWorst(best, worst) => best[row] || worst[row],
        }
    }

    /// Appends the positions that were picked, in order.
    pub fn read(&self, offer: &Offer, picks: &mut Vec<u32>) -> Result<()> {
        match self {
            Self::None => {}
            Self::Choice(chosen) => picks.push(offer.marked(chosen, "chosen")?),
            Self::Ranking(name, ranks) => offer.rank(name, ranks, picks)?,
            Self::BestWorst(best, _) if offer.rows.len() == 1 => {
                picks.push(offer.marked(best, "chosen")?);
            }
            Self::BestWorst(best, worst) => {
                let (best, worst) = (offer.marked(best, "chosen")?, offer.marked(worst, "worst")?);
                if best == worst {
                    let cause = format!("alternative {} is best and worst", offer.name(best));
                    return Err(offer.ids.bad_row(offer.row(best), cause));
                }
                picks.extend([best, worst]);
            }
        }
        Ok(())
    }
}

impl Offer<'_> {
    fn row(&self, position: u32) -> usize {
        self.rows[position as usize] as usize
    }

    fn name(&self, position: u32) -> String {
        self.ids.id(self.row(position), self.alternative)
    }

    fn marked(&self, flags: &[bool], mark: &str) -> Result<u32> {
        let mut marked = (0..self.rows.len() as u32).filter(|&position| flags[self.row(position)]);
        let (at, cause) = match (marked.next(), marked.next()) {
            (Some(only), None) => return Ok(only),
            (None, _) => (0, format!("no alternative is {mark}")),
            (Some(first), Some(second)) => {
                let names = [first, second].map(|at| self.name(at)).join(" and ");
                (
                    second,
                    format!("more than one alternative is {mark}: {names}"),
                )
            }
        };
        Err(self.ids.bad_row(self.row(at), cause))
    }

    /// Those with no rank, or that share the last one, are below all the others in unknown order.
    fn rank(&self, name: &str, ranks: &[f64], picks: &mut Vec<u32>) -> Result<()> {
        let column = self.ids.table.column(name)?;
        let mut order = Vec::new();
        for position in 0..self.rows.len() as u32 {
            match ranks[self.row(position)] {
                rank if rank >= 1.0 && rank.is_finite() => order.push((rank, position)),
                _ if column.is_missing(self.row(position)) => order.push((f64::INFINITY, position)),
                _ => {
                    let expected = "a rank of 1 or more, or a missing value if it has none";
                    return Err(self.ids.bad_cell(self.row(position), name, expected));
                }
            }
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let last = order[order.len() - 1].0;
        let ranked = order.partition_point(|&(rank, _)| rank < last);
        let tie = order[..ranked].array_windows().find(|[a, b]| a.0 == b.0);
        if let Some([(_, first), (_, second)]) = tie {
            let names = [*first, *second].map(|at| self.name(at)).join(" and ");
            let cause = format!("{names} share a rank, which only those ranked last may do");
            return Err(self.ids.bad_row(self.row(*second), cause));
        }
        if ranked == 0 && order.len() > 1 {
            let cause = "no alternative is ranked above another".into();
            return Err(self.ids.bad_row(self.row(0), cause));
        }
        picks.extend(order[..ranked.max(1)].iter().map(|&(_, position)| position));
        Ok(())
    }
}
