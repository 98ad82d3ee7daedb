"""TensorFlow Serving's request logs and warm-up files."""

from __future__ import annotations

from tfrkit._records.definitions import Message
from tfrkit._records.message import KnownMessage


class PredictionLog(KnownMessage):
    name = "prediction_log"
    full_name = "tensorflow.serving.PredictionLog"

    def is_typical(self, message: Message) -> bool:
        if kind := message.WhichOneof("log_type"):
            # An empty log is all that a message with just one empty field would look like.
            return bool(getattr(message, kind).ListFields()) or message.HasField("log_metadata")
        model: str = message.log_metadata.model_spec.name
        return bool(model) and model.isprintable()
