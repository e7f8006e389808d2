"""Many clips and garments in one run."""

from wildvidfit.catalogue.jobs import Job, Outcome, Status
from wildvidfit.catalogue.run import Catalogue, dress_catalogue

__all__ = ["Catalogue", "Job", "Outcome", "Status", "dress_catalogue"]
