"""Table 7 of Dal Bó & Fréchette (2011)."""

import pandas as pd
from typer.testing import CliRunner

from exchangelab.cli.main import app

OPTIONS = (
    "--strategies ALLD,ALLC,GRIM,TFT,WSLS,T2 "
    "--map participant=id,match=game,round=period,action=choice,partner_action=other.choice,condition=treatment"
)


def test_all_36_shares_are_within_a_hundredth(data, tmp_path):
    folder = data / "dalbo_frechette2011"
    result = CliRunner().invoke(
        app, ["strategies", str(folder / "DF2011.csv"), "--out", str(tmp_path), *OPTIONS.split()]
    )
    assert result.exit_code == 0, result.output
    both = pd.read_csv(tmp_path / "shares.csv").merge(pd.read_csv(folder / "shares.csv"), on=["condition", "strategy"])
    assert len(both) == 36
    assert (both["share_x"] - both["share_y"]).abs().max() < 0.01
