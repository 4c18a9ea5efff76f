"""The requests and replies. One refusal ends an entrant's run, so what is harmless is accepted."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag

DEFAULT_TOP_K = 100
CONTENT_TAGS = ("string", "parts")


class TextPart(BaseModel):
    type: Literal["text"]
    text: str | None = None


class ImageUrl(BaseModel):
    url: str = Field(
        description="A Base64 data URI of a JPEG, PNG or WebP image. Remote URLs are refused.",
        json_schema_extra={"format": "image-data-uri"},
    )


class ImagePart(BaseModel):
    type: Literal["image_url"]
    image_url: ImageUrl


Part = Annotated[TextPart | ImagePart, Field(discriminator="type")]
Content = Annotated[
    Annotated[str, Tag("string")] | Annotated[list[Part], Tag("parts")],
    Discriminator(lambda value: "parts" if isinstance(value, list) else "string"),
]


def _whole(value: Any) -> Any:
    """JSON does not tell 100 from 100.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Message(BaseModel):
    role: str | None = Field(None, examples=["user", "assistant"])
    content: Content | None = None
    timestamp: Any = Field(None, description="Unix milliseconds. What is no time is ignored.")


class Add(BaseModel):
    request_id: str = Field(description="The same on a retry, which is then stored only once.")
    user_id: str = Field(description="The scope. Nothing crosses from one user to another.")
    session_id: str = Field(description="Adds of one session are joined into one trajectory.")
    messages: list[Message]


class Added(BaseModel):
    success: Literal[True]
    request_id: str
    user_id: str
    session_id: str


class Search(BaseModel):
    query: Content
    user_id: str
    top_k: Annotated[int, Field(ge=0, strict=True), BeforeValidator(_whole)] = DEFAULT_TOP_K
    options: list[str] | None = Field(None, description="A multiple-choice question's choices.")


class Result(BaseModel):
    id: str
    content: Content
    score: float
    session_id: str
    created_at: str | None = Field(None, description="The message's own time, in ISO 8601.")


class Found(BaseModel):
    data: list[Result]


class Delete(BaseModel):
    user_id: str


class Deleted(BaseModel):
    success: Literal[True]
    user_id: str


class Health(BaseModel):
    status: Literal["ok"]


class Reason(BaseModel):
    reason: str


class Failure(BaseModel):
    detail: Reason


class RefusedError(Exception):
    """A request that gets a status other than 200. The reason never quotes the request."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason
