"""What `init` tells the user of the design that it wrote."""

from voirdire.start.survey import clusters
from voirdire.start.writer import Writer


def design_notes(writer: Writer, rows: int) -> list[str]:
    table, lead = writer.table, writer.sizing.detectable(rows)
    asks = {
        "calibrate": f"It asks whether the jury can be trusted on the column {table.candidates[0]}",
        "rank": f"It asks which of {', '.join(table.candidates)} is best"
        + (f", for each {table.group}" if table.group else ""),
        "replace": f"It asks whether {writer.names[-1]} is no worse than {writer.names[0]}",
    }
    if writer.kind == "replace":
        reach = f"Its margin is {lead:.0%} of rows, about the narrowest that two equally good jurors would clear."
    elif lead is None:
        reach = "With so few rows it will miss all but a clean sweep."
    else:
        reach = f"The smallest difference that it can detect, four times in five, is a lead of {lead:.0%} of rows."
    lack = "a text, or a winner under expected" if writer.kind == "replace" else "the texts to judge"
    used = (table.source, table.group, *table.candidates, "id", "cluster", "expected")
    unused = [each for each in table.columns if each not in used]
    lacking = writer.all_rows - len(table.lines)
    remarks = [
        (lacking, f"{lacking} rows lack {lack}."),
        (
            writer.clustered,
            f"They are in {min(rows, clusters(table.lines))} clusters, and those are what a test counts.",
        ),
        (table.unfit_group, f"All rows are judged TOGETHER: {table.unfit_group} has blanks or too many values."),
        (unused and not writer.request.candidates, f"Not judged: {', '.join(unused)}. To choose, use --candidate."),
        (
            unused and not table.source,
            f"Jurors see NO SOURCE. If one of {', '.join(unused)} is it, say so with --source.",
        ),
        (not writer.request.jurors, "The jurors are two local models, which need the extra `local`. See --juror."),
    ]
    opening = f"{asks[writer.kind]}, on {rows} of {writer.all_rows} rows."
    return [opening, *(remark for applies, remark in remarks if applies), reach]
