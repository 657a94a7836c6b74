"""The examples that `--help` and the reference show. A test runs them all, in this order.

They read `photos/`, which holds a folder of images for each class.
"""

EXAMPLES: dict[str, list[str]] = {
    "fscil run": [
        "fscil run digits/clom --name first",
        "fscil run digits/baseline train.epochs=4 --name second --detach",
    ],
    "fscil stop": ["fscil stop second"],
    "fscil resume": ["fscil resume second"],
    "fscil dashboard": ["fscil dashboard --store store"],
    "fscil eval": ["fscil eval first incremental.name=teen", "fscil eval first --draws 100"],
    "fscil compare": [
        "fscil compare first first@2 second",
        "fscil compare --dataset cifar100 --backbone ResNet-20 --format latex",
    ],
    "fscil sweep": ["fscil sweep digits/baseline train.epochs=1,2 --name lengths"],
    "fscil reproduce": ["fscil reproduce clom-cifar100 --list"],
    "fscil tag": ["fscil tag first final --note 'for the paper'"],
    "fscil runs": ["fscil runs", "fscil runs 'tag:final train.lr>0.02 last>50'"],
    "fscil show": ["fscil show first"],
    "fscil plot": ["fscil plot first second --output curves.png"],
    "fscil analyze": ["fscil analyze first"],
    "fscil mistakes": ["fscil mistakes first --class eight --limit 10"],
    "fscil cite": ["fscil cite first"],
    "fscil predict": ["fscil predict first photos --top 2"],
    "fscil teach": ["fscil teach first photos --name taught"],
    "fscil pack": ["fscil pack first --output first.zip"],
    "fscil verify": ["fscil verify first.zip"],
    "fscil unpack": ["fscil unpack first.zip --store other"],
    "fscil export tensorboard": ["fscil export tensorboard first logs"],
    "fscil export onnx": ["fscil export onnx second model.onnx"],
    "fscil export classes": ["fscil export classes first classes.csv"],
    "fscil export scores": ["fscil export scores first scores.npz"],
    "fscil features export": ["fscil features export first features.npz"],
    "fscil features import": ["fscil features import features.npz --name imported"],
    "fscil recipes list": ["fscil recipes list"],
    "fscil recipes show": ["fscil recipes show cifar100/clom --explain"],
    "fscil recipes copy": ["fscil recipes copy cifar100/clom mine.yaml"],
    "fscil recipes check": ["fscil recipes check mine.yaml train.epochs=10"],
    "fscil data prepare": ["fscil data prepare digits"],
    "fscil data show": ["fscil data show digits data.shot=3"],
    "fscil doctor": ["fscil doctor"],
    "fscil bench": ["fscil bench digits/baseline --seconds 1"],
    "fscil rm": ["fscil rm first@2 second"],
}
