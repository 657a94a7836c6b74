"""What a stored result was tested on, and what a table calls that."""

from fscil_tui.data.source import facts_of
from fscil_tui.migration import records as migration
from fscil_tui.setting import Setting
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run


def is_standard(setting: Setting) -> bool:
    """Whether it is a benchmark's unchanged protocol."""
    return setting.label() == setting.dataset and bool(facts_of(setting.dataset))


def title_of(setting: Setting) -> str:
    """Return the label, with a benchmark's name as papers write it."""
    return setting.label(facts.title if (facts := facts_of(setting.dataset)) else None)


def setting_of(run: Run, info: RunInfo, result: Result) -> Setting:
    """Return a result's setting, with details of any departure from the benchmark."""
    setting = result.setting
    if setting.tested is None and (info.imported or not is_standard(setting)):
        setting = setting.replace(tested=migration.tested(run.path, result.hold_out))
    if not is_standard(setting):
        return setting
    facts, tested, details = facts_of(setting.dataset), setting.tested, setting.key_words()
    if info.imported and facts and tested and not facts.has_sizes_of(tested):
        details = (tested.sizes_words(), *details)
    return setting.replace(details=details)
