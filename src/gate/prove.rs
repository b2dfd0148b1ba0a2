//! The one way to a proof.

use anyhow::Result;

use super::{
    evidence::evidence,
    findings::{Failure, Findings, Halt, ProofNote, Raised},
    inspection::Inspection,
    results::GateResults,
    rules,
    runner::GateRunner,
    suite::pins,
    terms::{Goal, Terms},
};
use crate::{
    git::Repo,
    hash::{Digest, Oid},
    store::record::{Pins, Proof},
};

/// A commit on which the gates passed and no rule failed.
#[derive(Clone, Debug)]
pub struct Passed {
    pub proof: Proof,
    /// Those that nobody has approved. While there are any, the commit must not reach its branch.
    pub concerns: Vec<Raised>,
    /// The feature's pins once the commit has landed, its concerns approved.
    pub pins: Pins,
}

/// Hold a commit to its terms: run the rules and the gates on that very tree.
pub fn prove(runner: &GateRunner, commit: Oid, terms: &Terms) -> Result<Result<Passed, Failure>> {
    let diff = Inspection::of(runner.repo(), commit, terms)?;
    let judged = Halt::split(judge(runner, &diff))?;
    if judged.is_err() && commit != terms.parent {
        // If the same tree comes back, it is because something else has been fixed.
        runner.forget(commit)?;
    }
    Ok(judged)
}

fn judge(runner: &GateRunner, diff: &Inspection) -> Result<Passed, Halt> {
    let terms = diff.terms;
    let on_diff = rules::on_diff(diff)?;
    let ran = GateResults::of(runner, diff).and_then(|results| Ok((rules::on_results(&results)?, results)));
    let so_far = || [on_diff.concerns.clone(), rules::untried(diff).concerns].concat();
    let (on_results, results) = ran.map_err(|halt| halt.mentioning(&so_far(), &terms.approved))?;
    let evidence = evidence(&results)?;
    let Findings { concerns, notes } = on_diff.and(on_results).and(rules::on_evidence(&results, evidence)?);

    let gates = if diff.is_only_documents() {
        &results.runs.iter().map(|run| run.gate.clone()).collect()
    } else {
        &terms.gates
    };
    let mut proof = runner.proof(diff.commit, gates, &results.runs)?;
    (proof.evidence, proof.expected_red) = (evidence, terms.goal == Goal::Red);
    proof.approval = approval_used(diff, &concerns);
    notes.into_iter().chain(edited_tests(diff, &concerns)).for_each(|note| note.add_to(&mut proof));
    let Preview { concerns, pins, .. } = Preview::of(diff, concerns)?;
    Ok(Passed { proof, concerns, pins })
}

/// What the diff alone says. It is no proof, but it costs no process.
#[derive(Clone, Debug)]
pub struct Preview {
    /// Those that nobody has approved.
    pub concerns: Vec<Raised>,
    /// The feature's pins after the commit, unless the gates raise further concerns.
    pub pins: Pins,
    pub edits_tests: bool,
    /// Whether running the gates could clear some of the concerns.
    pub has_untried_concerns: bool,
}

/// The first half of [`prove`].
pub fn preview(repo: &Repo, commit: Oid, terms: &Terms) -> Result<Result<Preview, Failure>> {
    let diff = Inspection::of(repo, commit, terms)?;
    Halt::split(rules::on_diff(&diff).and_then(|found| {
        let (mut preview, mut untried) =
            (Preview::of(&diff, found.concerns)?, rules::untried(&diff).concerns);
        untried.retain(|raised| !raised.concern.is_approved(&terms.approved));
        preview.has_untried_concerns = !untried.is_empty();
        preview.concerns.extend(untried);
        Ok(preview)
    }))
}

impl Preview {
    fn of(diff: &Inspection, mut concerns: Vec<Raised>) -> Result<Self> {
        let mut approved = diff.terms.approved.clone();
        concerns.retain(|raised| !raised.concern.is_approved(&approved));
        // A test that was switched off because it fails is one concern, and not two.
        let concerns = concerns.into_iter().fold(Vec::<Raised>::new(), |mut kept, raised| {
            if !kept.iter().any(|earlier| raised.concern.repeats(&earlier.concern)) {
                kept.push(raised);
            }
            kept
        });
        approved.extend(concerns.iter().flat_map(|raised| &raised.concern.parts));
        Ok(Self {
            pins: diff.pins_after(&approved)?,
            concerns,
            has_untried_concerns: false,
            edits_tests: diff.tests.edits().next().is_some(),
        })
    }
}

/// An approval without which there would have been a concern.
fn approval_used(diff: &Inspection, concerns: &[Raised]) -> Option<Digest> {
    let terms = diff.terms;
    let raised = concerns.iter().flat_map(|raised| raised.concern.parts.iter().copied());
    let spared =
        diff.tests.edits().map(|file| file.fingerprint()).chain(terms.pins.0.iter().map(pins::digest));
    raised.chain(spared).find(|part| terms.approved.contains(part))
}

/// The commit reaches its branch only with its concerns approved, so a file that they are about counts as allowed.
fn edited_tests(diff: &Inspection, concerns: &[Raised]) -> [ProofNote; 2] {
    let mut approved = diff.terms.approved.clone();
    approved.extend(concerns.iter().flat_map(|raised| &raised.concern.parts));
    let edits = diff.tests.edits().filter(|file| file.old.is_some()).map(|file| file.path.clone());
    let (allowed, pinned) = edits.partition(|path| diff.allows_given(&approved, path));
    [ProofNote::AllowedTests(allowed), ProofNote::EditedTests(pinned)]
}
