"""The `[audit.entities]` table of the config file."""

from pydantic import Field, ValidationInfo, field_validator

from medlex.core.config import Settings
from medlex.core.wordlists import ListEdit

DICTIONARY = "dictionary"


class DictionaryLists(Settings):
    """A list for each entity type of BioNLP13CG."""

    amino_acid: ListEdit = ListEdit()
    anatomical_system: ListEdit = ListEdit()
    cancer: ListEdit = ListEdit()
    cell: ListEdit = ListEdit()
    cellular_component: ListEdit = ListEdit()
    developing_anatomical_structure: ListEdit = ListEdit()
    gene_or_gene_product: ListEdit = ListEdit()
    immaterial_anatomical_entity: ListEdit = ListEdit()
    multi_tissue_structure: ListEdit = ListEdit()
    organ: ListEdit = ListEdit()
    organism: ListEdit = ListEdit()
    organism_subdivision: ListEdit = ListEdit()
    organism_substance: ListEdit = ListEdit()
    pathological_formation: ListEdit = ListEdit()
    simple_chemical: ListEdit = ListEdit()
    tissue: ListEdit = ListEdit()


class TaggerSettings(Settings):
    seed: int = Field(1, ge=0, lt=2**31, description="The seed of `entities train`.")
    epochs: int = Field(14, ge=1, description="Passes over the files. The later half are averaged.")
    rate: float = Field(0.1, gt=0, le=1, description="AdaGrad's learning rate.")
    dropout: float = Field(0.4, ge=0, lt=1, description="The share of features hidden at each step.")
    margin: float = Field(4.0, ge=0, le=10, description="By how much the right tag must outscore the others.")


class EntitySettings(Settings):
    source: str = Field(
        DICTIONARY,
        min_length=1,
        description="`dictionary`, a file from `entities train`, or a Hugging Face model's name or folder.",
    )
    dictionary: DictionaryLists = DictionaryLists()
    tagger: TaggerSettings = TaggerSettings()

    @field_validator("source")
    @classmethod
    def _anchor_source(cls, source: str, info: ValidationInfo) -> str:
        """Resolve the source against the config file's folder, if a file or folder of that name is there."""
        if source.lower() == DICTIONARY:
            return DICTIONARY
        return str(info.context / source) if info.context and (info.context / source).exists() else source
