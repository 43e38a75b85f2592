/* Stands for the models in the keys of sweeps' results and in checkpoints. Raise it with any change that alters a
 * result or what a model saves; docs/model-revision.md says how. */
#pragma once

#define MODEL_REVISION "6"
