"""The replication report."""

import math

import pandas as pd

from analysis.behaviour.network import RECIPROCAL_FROM, STABLE_BELOW
from analysis.replication import figures, paper, scores
from analysis.replication.hierarchy import explore_hierarchy
from analysis.replication.hierarchy_section import add_hierarchy
from analysis.replication.options import OPTIONS, READINGS, Variant
from analysis.replication.tables import Replication, score_variant
from analysis.reporting import Report, listing, number, proportion

_TITLES = [table.title for table in paper.TABLES]
_INDICES = {"stable": "Stable", "reciprocity": "Reciprocity", "sensitivity": "Sensitivity"}


def replication_report(result: Replication) -> Report:
    """Also runs the paper's other variants, and the instance-based learners."""
    report = Report("A replication of Burke & Gray (1997)", findings(result))
    report.section("Known misses")
    report.bullets(_misses(result))
    figures.draw_agreement(report, result)
    report.section("The design")
    report.paragraph(
        "Four seats sit on a square. Each round every seat rewards or punishes one of its two neighbours, at no cost "
        "to itself. The paper asks which learning rules lead seat A to settle into an act (stability), into an "
        "exchange of rewards (reciprocity), and into acts that depend on the amounts (sensitivity)."
    )
    figures.draw_payoffs(report)
    _add_tables(report, result)
    _add_indices(report, result)
    report.section("Example groups")
    figures.draw_examples(report, result)
    _add_variants(report, result)
    add_hierarchy(report, explore_hierarchy(result.study.seed))
    report.methods(_methods(result), result.study.seed)
    return report


def findings(result: Replication) -> list[str]:
    study, errors = result.study, result.errors.set_index("table")
    gaps = (result.indices[list(_INDICES)] - paper.paper_indices()[list(_INDICES)]).abs().max()
    others, stable = errors["cell_error"].drop([4, 5]), result.indices.set_index("table")["stable"]
    texts = [
        f"Over all conditions, our seven models come within {_at_most(errors['total_error'].max())} of each share "
        f"of acts that the paper reports, within {_at_most(gaps['stable'])} of its stability and within "
        f"{_at_most(gaps['reciprocity'])} of its reciprocity.",
        f"With small steps of reinforcement {stable[1]:.0%} of groups settle into an act, and with large steps "
        f"{stable[3]:.0%}. An identity standard gives {stable[2]:.0%} alone, and {stable[7]:.0%} with learning.",
        f"Condition by condition, the mean error is from {proportion(others.min(), 3)} to "
        f"{proportion(others.max(), 3)} in Tables {listing(others.index)}. Tables 4 and 5 do not reproduce by "
        f"condition: their errors are {listing(proportion(error, 3) for error in errors['cell_error'][[4, 5]])}.",
        "The paper leaves parts of its models open, and we calibrated those against these same tables. Agreement "
        "shows that our reading can give the paper's results, not that it is the authors' program.",
    ]
    if not study.as_in_the_paper:
        texts.append(
            f"This run departs from the paper's design of {paper.GROUPS} groups a condition scored over the last "
            f"{paper.WINDOW} of {paper.ROUNDS} rounds, so its errors are not those of a replication."
        )
    return texts


def _at_most(gap: float) -> str:
    return proportion(math.ceil(round(gap * 100, 6)) / 100)


def _misses(result: Replication) -> list[str]:
    errors, ours, theirs = (each.set_index("table") for each in (result.errors, result.indices, paper.paper_indices()))
    earnings = result.relations.set_index("table")["a_earnings"]
    printed = scores.paper_cells(5)[paper.ACTS]
    stated = theirs["sensitivity"].dropna()

    def column(name: str, *tables: int) -> str:
        return listing(proportion(errors[name][table], 3) for table in tables)

    def errors_of(*tables: int) -> str:
        return f"{column('cell_error', *tables)}, where chance alone would give {column('chance_error', *tables)}"

    return [
        f"Table 4 does not reproduce by condition: the mean error is {errors_of(4)}. Its printed equations do worse "
        "than the calibrated reading that we use.",
        f"Table 5 does not either: {errors_of(5)}. The printed table disagrees with itself, since its rows average "
        f"{'/'.join(map(proportion, printed.drop(paper.TOTAL).mean()))} and its Total is "
        f"{'/'.join(map(proportion, printed.loc[paper.TOTAL]))}.",
        f"Tables 2, 3, 6 and 7 are near but not exact: their errors are {errors_of(2, 3, 6, 7)}.",
        "The paper may have misfiled groups. If each group whose A last addressed B is counted under the other level "
        f"of reward power, the errors of Tables 3, 4 and 5 become {column('refiled_error', 3, 4, 5)}, but those of "
        f"Tables 2 and 6 become {column('refiled_error', 2, 6)}. That rule was found after the fact on Table 5, is "
        "unconfirmed, and is applied nowhere else in this report.",
        f"Sensitivity to condition is {listing(map(proportion, ours['sensitivity'][stated.index]))} for Tables "
        f"{listing(stated.index)}; the paper says {listing(map(proportion, stated))}.",
        f"Plain identity is stable in {proportion(ours['stable'][2])} of groups; the paper says "
        f"{proportion(theirs['stable'][2])}.",
        f"A earns {number(earnings[2], 0)} points under plain identity and {number(earnings[7], 0)} with learning; the "
        "paper says that it earns most with learning.",
    ]


def _beside_the_paper(ours: pd.DataFrame, theirs: pd.DataFrame, label: str) -> pd.DataFrame:
    columns: dict[tuple[str, str], list[str]] = {("", label): list(ours.index)}
    for act, title in figures.ACT_TITLES.items():
        for source, cells in (("ours", ours), ("paper", theirs)):
            pairs = zip(cells[act], cells[f"{act}_sd"], strict=True)
            columns[title, source] = [f"{proportion(mean)} ({proportion(sd)})" for mean, sd in pairs]
    error = abs(ours[paper.ACTS] - theirs[paper.ACTS].to_numpy()).mean(axis=1)
    return pd.DataFrame(columns | {("", "error"): [proportion(value, 3) for value in error]})


def _add_tables(report: Report, result: Replication) -> None:
    report.section("The paper's tables")
    report.paragraph(
        "Tables are numbered as in the paper. Cells are the mean (SD) over groups of seat A's share of each act. "
        "Error is the mean absolute difference of a row's means. Stable and Recip. are our shares of groups. A dash is "
        "a figure that our copy of the paper lacks."
    )
    report.attach("tables", result.tables)
    for table, cells in result.cells.items():
        shown = _beside_the_paper(cells, scores.paper_cells(table.number), "condition")
        for name, title in (("stable", "Stable"), ("reciprocity", "Recip.")):
            shown["", title] = list(map(proportion, cells[name]))
        error = proportion(scores.cell_error(cells, table.number), 3)
        report.table(None, shown, f"{table.title}. Mean error over conditions: {error}. Bots: {table.bots}.")
    ours, theirs = (each[each["table"] == paper.SUMMARY_TABLE] for each in (result.tables, paper.paper_tables()))
    report.table(None, _beside_the_paper(ours.set_axis(_TITLES), theirs, "model"), "Each model over all conditions.")
    relations = result.relations.drop(columns="table")
    report.table(
        "relations",
        result.relations,
        "Shares of groups with a lasting exchange between two seats, and mean points over the scored rounds. Our copy "
        "of the paper has none of this table's figures. Its text says that B forms no exchange under identity, earns "
        "almost nothing under identity with learning, and earns almost as much as A under cost/value.",
        shown=relations.assign(model=_TITLES, **relations[["a_c", "a_b", "b_d"]].map(proportion)),
        digits=0,
        labels={"a_c": "A–C", "a_b": "A–B", "b_d": "B–D", "a_earnings": "A earns", "b_earnings": "B earns"},
    )


def _add_indices(report: Report, result: Replication) -> None:
    report.section("Indices and errors")
    graded = result.totals("act_sd", "exchange_share")
    columns = {("", "model"): _TITLES}
    for name, title in _INDICES.items():
        for source, indices in (("ours", result.indices), ("paper", paper.paper_indices())):
            columns[title, source] = list(map(proportion, indices[name]))
    columns["Graded", "SD of acts"] = [proportion(value, 3) for value in graded["act_sd"]]
    columns["Graded", "exchange"] = list(map(proportion, graded["exchange_share"]))
    report.table(
        "indices",
        result.indices,
        "The three indices, and the means of the two measures that stability and reciprocity cut at a threshold. "
        "anova.csv has the analyses of variance behind sensitivity.",
        shown=pd.DataFrame(columns),
    )
    report.attach("anova", result.anova)
    report.attach("graded_indices", graded)
    errors = result.errors.drop(columns="refiled_error")
    report.table(
        "errors",
        result.errors,
        "The mean absolute error of the cells by condition; the error to expect from sampling and rounding if our "
        "model were the authors' own; and the largest error in the Total row.",
        shown=errors.assign(model=_TITLES, **errors.filter(like="error").map(proportion, digits=3)),
        labels={"cell_error": "Mean error", "chance_error": "By chance", "total_error": "Largest in Total"},
    )


def _add_variants(report: Report, result: Replication) -> None:
    def add(name: str, rows: list[dict[str, object]], caption: str, columns: list[str]) -> None:
        table = pd.DataFrame(rows).astype({"table": "Int64", "cell_error": float})
        shown = table[["variant", *columns]].map(lambda cell: proportion(cell) if isinstance(cell, float) else cell)
        labels = figures.ACT_TITLES | {"cell_error": "Error", "exchange_share": "Exchange", "paper": "The paper says"}
        report.table(name, table, caption, shown=shown, labels=labels)

    report.section("Equations 3 to 7 as printed")
    report.paragraph(
        "The paper makes an outcome's impact the root of a reward times a punishment (equations 6-7), and gives a "
        "long-run choice formula (3-5). We read choice A as the act's target and choice B as the other neighbour. Our "
        "default instead makes the impact proportional to the points received, and halves moves towards punishing."
    )
    fourth = paper.TABLES[3]
    outcomes = {Variant("Calibrated", fourth.bots, fourth.number): result.outcomes[fourth]}
    outcomes |= {variant: result.study.run(variant.bots) for variant in READINGS}
    rows = [score_variant(*each) for each in outcomes.items()]
    stated = {**scores.paper_cells(4).loc[paper.TOTAL, paper.ACTS], **paper.paper_indices().loc[3, list(_INDICES)]}
    rows.insert(0, {"variant": "Paper", **stated})
    caption = "Three readings beside the paper's Table 4. Equations 3-5 are stable at a constant mix of acts."
    add("readings", rows, caption, [*paper.ACTS, *_INDICES, "cell_error"])
    figures.draw_agreement(report, result, {each.title: scores.cells(found.groups) for each, found in outcomes.items()})

    report.section("Other options")
    add(
        "options",
        [score_variant(variant, result.study.run(variant.bots)) for variant in OPTIONS],
        "Variants that the paper names but does not tabulate, in the same design. The file gives each one's bots and "
        "shares of acts. The two attention rules played no part in calibration.",
        [*_INDICES, "exchange_share", "paper"],
    )


def _methods(result: Replication) -> list[str]:
    study = result.study
    return [
        f"Each model took all four seats of {study.groups:,} groups in each of eight conditions, for {study.rounds:,} "
        f"rounds, of which the last {study.window:,} were scored. Shares are the model's own probabilities where it "
        "has two coins (Tables 1, 3, 4 and 5), and observed acts otherwise. A group is stable if their SD over rounds, "
        f"averaged over the four acts, is below {STABLE_BELOW}. It shows reciprocity if A and one neighbour reward "
        f"each other in at least {RECIPROCAL_FROM:.0%} of rounds. Sensitivity is the R² of a 2×2×2 analysis of "
        "variance by statsmodels, averaged over the acts.",
        "The rule of Tables 1 and 3 is as printed. The amounts are derived from the paper's text and the pattern of "
        "its Table 2, since our copy has only fragments of its Figure 1. Calibrated against the tables are identity's "
        "order of acts (Table 2), the linear impacts and the halved step (4 and 5), the starting cost and value (6), "
        "and strengthening after a match (7). No constant depends on the condition.",
        "Sources: Burke, P. J. & Gray, L. N. (1997), Where forward-looking and backward-looking models meet, a draft "
        "for the American Sociological Association's meetings; Gonzalez, C. & Martin, J. M. (2011), Scaling up "
        "instance-based learning theory to account for social interactions, Negotiation and Conflict Management "
        "Research 4(2).",
    ]
