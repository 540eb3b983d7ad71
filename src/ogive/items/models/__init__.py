"""The item models, by name."""

from ogive.items.models.base import ItemModel
from ogive.items.models.graded import Graded
from ogive.items.models.partial_credit import GeneralisedPartialCredit
from ogive.items.models.rasch import Rasch
from ogive.items.models.rating_scale import RatingScale
from ogive.items.models.three_pl import ThreePL
from ogive.items.models.two_pl import TwoPL
from ogive.notices import check_choice

MODELS: dict[str, ItemModel] = {
    model.name: model for model in (Rasch(), RatingScale(), TwoPL(), ThreePL(), Graded(), GeneralisedPartialCredit())
}
SYNONYMS = {"1pl": "rasch", "pcm": "rasch", "graded": "grm"}


def register_model(model: ItemModel) -> None:
    """Let items files and saved banks refer to a model of your own by its name."""
    MODELS[model.name.lower()] = model


def find_model(model: str | ItemModel, where: str = "--model") -> ItemModel:
    """The model of that name."""
    if isinstance(model, ItemModel):
        return model
    name = str(model).strip().lower()
    name = SYNONYMS.get(name, name)
    check_choice(where, name, MODELS)
    return MODELS[name]


__all__ = ["MODELS", "ItemModel", "find_model", "register_model"]
