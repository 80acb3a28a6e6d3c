"""The command registry, and the translation of errors to exit statuses."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Group, Parameter

import permutext
from permutext.errors import PermutextError
from permutext.runtime.logging import log

COMMANDS = {
    "Learn": {
        "demo": "demo:run_demo",
        "train": "training:run_train",
        "update": "training:run_update",
        "forget": "training:run_forget",
        "merge": "training:run_merge",
        "vocabulary": "vocabulary:run_vocabulary",
        "phrases": "phrases:run_phrases",
        "info": "info:run_info",
    },
    "Query": {
        "neighbors": "queries:run_neighbors",
        "similarity": "queries:run_similarity",
        "analogy": "queries:run_analogy",
        "before": "decoding:run_before",
        "after": "decoding:run_after",
        "fill": "decoding:run_fill",
        "embed-texts": "retrieval:run_embed_texts",
        "export": "export:run_export",
    },
    "Search documents": {
        "index": "retrieval:run_index",
        "search": "retrieval:run_search",
    },
    "Compare and choose stimuli": {
        "pairs": "workbench:run_pairs",
        "one-to-many": "workbench:run_one_to_many",
        "matrix": "workbench:run_matrix",
        "coherence": "workbench:run_coherence",
        "nearest-documents": "workbench:run_nearest_documents",
        "density": "workbench:run_density",
        "candidates": "workbench:run_candidates",
        "match": "workbench:run_match",
        "odd-one-out": "workbench:run_odd_one_out",
        "spread": "workbench:run_spread",
    },
    "Find evidence in the corpus": {
        "occurrences": "evidence:run_occurrences",
        "explain": "evidence:run_explain",
        "embed-target": "evidence:run_embed_target",
        "senses": "evidence:run_senses",
        "compare-groups": "evidence:run_compare_groups",
    },
    "Analyse word lists": {
        "project": "word_sets:run_project",
        "weat": "word_sets:run_weat",
        "predict-norms": "word_sets:run_predict_norms",
        "score-lists": "word_sets:run_score_lists",
    },
    "Evaluate and compare models": {
        "evaluate": "evaluate:run_evaluate",
        "experiment": "experiment:run_experiment",
        "compare": "comparison:run_compare",
        "drift": "comparison:run_drift",
        "plot": "plot:run_plot",
        "explore": "explore:run_explore",
    },
}


def create_app(command: str | None = None) -> App:
    """Create the parser of `command`, or of every command if it is not in `COMMANDS`.

    Only the modules of the included commands are imported.
    """
    app = App(
        name="permutext",
        help="Learn word meaning and word order from streaming text.",
        version=permutext.__version__,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    is_known = any(command in commands for commands in COMMANDS.values())
    for group_index, (heading, commands) in enumerate(COMMANDS.items()):
        group = Group(heading, sort_key=group_index)
        for index, (name, target) in enumerate(commands.items()):
            if name == command or not is_known:
                function = resolve_name(f"permutext.cli.{target}")
                app.command(function, name=name, group=group, sort_key=index)
    return app


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A closed terminal must not prevent training from saving.
            print(record.getMessage(), file=sys.stderr)


def run_command(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    handler, previous_level = _StderrHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app = create_app(arguments[0] if arguments else None)
        app(list(arguments), exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        error.verbose = False
        return _report_error(f"{error} See --help.", 2)
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (PermutextError, OSError) as error:
        return _report_error(str(error), 1)
    except MemoryError:
        return _report_error("Out of memory. Try a lower --memory, or a higher --min-count.", 1)
    except KeyboardInterrupt:
        return _report_error("Interrupted.", 130)
    finally:
        log.removeHandler(handler)
        log.setLevel(previous_level)
    return 0


def _report_error(message: str, status: int) -> int:
    print(f"permutext: {message}", file=sys.stderr)
    return status


def main() -> None:
    """Run the `permutext` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    gc.set_threshold(500_000)  # Importing and exiting make many objects and little garbage.
    status = run_command(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
