"""`runbook bench`. A subcommand is a module with a `command`, and a line here."""

from importlib import import_module

import typer

COMMANDS = {
    "lme-v2": "lme_v2",
    "lme-v2-official": "lme_v2_official",
    "ama-bench": "ama_bench",
    "amemgym": "amemgym",
    "memory-reward": "memory_reward",
    "aml-check": "aml_check",
    "cambench": "cambench",
    "report": "report",
    "compare": "compare",
}

app = typer.Typer(no_args_is_help=True, help="Run benchmarks, and report on runs.")
for name, module in COMMANDS.items():
    app.command(name)(import_module(f"{__name__}.{module}").command)
