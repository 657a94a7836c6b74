from fscil_tui.data.folders import DataFolders
from fscil_tui.sweeps.planning import plan_sweep


def planned(store, *words, recipes=("digits/clom",), seeds=1, name=None):
    return plan_sweep(recipes, words, seeds, name, DataFolders(store.data_folder))
