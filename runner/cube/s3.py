"""A cube in an S3 bucket. Keys and the endpoint come from the AWS_* variables, and are never stored."""

import contextlib
import datetime
import os
import re
from collections.abc import Iterator
from typing import Any

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store
from zarr.abc.store import Store
from zarr.storage import ObjectStore

from runner.core.errors import AxiomsweepError, InputError
from runner.cube.lease import Lease, Version
from runner.cube.storage import PRIVATE, PRIVATE_GROUP, Holder

_SOURCES_OF_KEYS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_SKIP_SIGNATURE",
)
_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def _connect(bucket: str, prefix: str, options: Any) -> S3Store:
    retries: Any = {"max_retries": 6, "retry_timeout": datetime.timedelta(seconds=15)}
    return S3Store(bucket, prefix=prefix.strip("/"), client_options=options, retry_config=retries)


class S3Storage:
    def __init__(self, url: str) -> None:
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if not re.fullmatch(r"[\w.-]+", bucket) or not prefix.strip("/") or "?" in prefix:
            raise InputError(
                "A cube on S3 is named s3://bucket/path. Keys go in the AWS_* variables, not in its name."
            )
        on_ec2 = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false"
        if not on_ec2 and not any(map(os.environ.get, _SOURCES_OF_KEYS)):
            raise InputError(
                f"{url} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For a public bucket set "
                "AWS_SKIP_SIGNATURE=true, and for an EC2 instance's role AWS_EC2_METADATA_DISABLED=false."
            )
        self._url = url.rstrip("/")
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._explained("opened"):
            self._store = _connect(bucket, prefix, {"allow_http": endpoint.startswith("http://")})
            # MinIO hangs up after it refuses a condition, and a conditional write is never retried.
            self._unpooled = _connect(
                bucket, prefix, {"allow_http": endpoint.startswith("http://"), "pool_max_idle_per_host": "0"}
            )
        self._lease = Lease(self)

    def __str__(self) -> str:
        return self._url

    def get(self, key: str) -> bytes | None:
        found = self.read_version(key)
        return found and found.content

    def put(self, key: str, content: bytes) -> None:
        self._lease.check()
        with self._explained("written"):
            obstore.put(self._store, key, content, use_multipart=False)

    def delete(self, key: str) -> None:
        self._lease.check()
        with self._explained("written"), contextlib.suppress(FileNotFoundError):
            obstore.delete(self._store, key)

    def keys(self) -> Iterator[str]:
        with self._explained("read"):
            for page in obstore.list(self._store, chunk_size=1000):
                yield from (each["path"] for each in page)

    def zarr(self) -> Store:
        return ObjectStore(self._store, read_only=True)

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        with self._lease.held():
            self.put(f"{PRIVATE}/zarr.json", PRIVATE_GROUP)
            yield

    def holder(self) -> Holder | None:
        return self._lease.holder()

    def read_version(self, key: str) -> Version | None:
        with self._explained("read"), contextlib.suppress(FileNotFoundError):
            result = obstore.get(self._store, key)
            meta = result.meta
            return Version(bytes(result.bytes()), meta["e_tag"] or "", meta["last_modified"].timestamp())
        return None

    def swap(self, key: str, content: bytes, tag: str | None) -> str | None:
        mode: Any = "create" if tag is None else {"e_tag": tag}
        with self._explained("written"), contextlib.suppress(AlreadyExistsError, PreconditionError):
            return obstore.put(self._unpooled, key, content, mode=mode)["e_tag"] or ""
        return None

    @contextlib.contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            stated = re.search(r"<Message>(.*?)</Message>", str(error))
            cause = stated[1] if stated else str(error).splitlines()[0]
            for secret in filter(None, map(os.environ.get, _SECRETS)):
                cause = cause.replace(secret, "…")
            cause = re.sub(r"(?<=//)[^/\s]*@", "", cause)
            raise AxiomsweepError(f"{self} cannot be {verb}: {cause[:400].rstrip('.')}.") from None
