"""Building a saved model's default vectors, so that the first query need not."""

from permutext.errors import ModelError, SettingError
from permutext.io.model_directory import StrPath
from permutext.models.base import Model
from permutext.runtime.logging import log


def store_default_vectors(model: Model, path: StrPath) -> None:
    """Build and cache the vectors of a model that is saved at `path`.

    The sums are saved beforehand, so no learned text is lost if refinement fails.
    """
    if model.space_config.is_cacheable:
        try:
            model.space()
        except SettingError:
            log.warning(
                f"The model is saved in {path}, and its first query will build the vectors."
            )
            raise
        try:
            model.save(path)
        except ModelError as error:  # Another writer may have updated the model.
            log.warning(f"The model is saved, but its vectors were not cached. {error}")
