"""UIMA CAS XMI, from and for INCEpTION. cassis converts between its UTF-16 offsets and code points."""

import io
import re
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import cassis
from cassis.typesystem import TYPE_NAME_ANNOTATION, TYPE_NAME_STRING, TYPE_NAME_TOP

from ecr_eval.corpus import layers
from ecr_eval.corpus.files import parse_xml, read_bytes
from ecr_eval.corpus.layers import LayeredText, Marked
from ecr_eval.corpus.model import Corpus, CorpusError, Entry

SENTENCE = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Sentence"
TYPE_SYSTEM_FILE = "TypeSystem.xml"

_METADATA = "de.tudarmstadt.ukp.dkpro.core.api.metadata.type.DocumentMetaData"
_REFERENCES = ("next", "first", "Governor", "Dependent")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_xmi(path: Path, name: str) -> LayeredText:
    content, beside = read_bytes(path), path.with_name(TYPE_SYSTEM_FILE)
    try:
        types = _type_system(read_bytes(beside)) if beside.exists() else _types_in_use(path, content)
        return _layered(cassis.load_cas_from_xmi(io.BytesIO(content), types), LayeredText(name, str(path)))
    except CorpusError:
        raise
    except Exception as error:  # cassis raises many kinds
        raise CorpusError(f"{path}: not valid XMI for its {TYPE_SYSTEM_FILE}, or cut off: {error!r}") from None


@lru_cache(1)
def _type_system(content: bytes) -> Any:
    return cassis.load_typesystem(io.BytesIO(content))


def _types_in_use(path: Path, content: bytes) -> Any:
    """For a file that has come without its type system."""
    used: dict[str, set[str]] = {}
    for element in parse_xml(path, content):
        if tag := re.fullmatch(r"\{http:///(?!uima/cas)(.+)\.ecore\}(.+)", str(element.tag)):
            used.setdefault(f"{tag[1].replace('/', '.')}.{tag[2]}", set()).update(element.attrib)
    types = cassis.TypeSystem()
    for name, attributes in used.items():
        if not types.contains_type(name, match_exactly=True):
            own = types.create_type(name, TYPE_NAME_ANNOTATION if "end" in attributes else "uima.cas.AnnotationBase")
            for attribute in sorted(a for a in attributes - {"begin", "end", "sofa"} if a.isidentifier()):
                types.create_feature(own, attribute, TYPE_NAME_TOP if attribute in _REFERENCES else TYPE_NAME_STRING)
    return types


def _layered(cas: Any, text: LayeredText) -> LayeredText:
    text.text = cas.sofa_string or ""
    marked, pairs = {}, []
    for own in cas.select(TYPE_NAME_ANNOTATION):
        if (layer := own.type.name) == SENTENCE:
            text.sentences.append((own.begin, own.end))
        elif layers.may_hold_events(layer):
            values = {feature.name: getattr(own, feature.name) for feature in own.type.all_features}
            strings = {key: value.strip() for key, value in values.items() if isinstance(value, str) and value.strip()}
            if values.get("Governor") is None:
                marked[own.xmiID] = Marked(layer, own.begin, own.end, strings)
                pairs += [(own, values["next"] or own)] if "next" in values else []
            elif layers.is_coreference(" ".join([layer, *strings.values()]), *strings.values()):
                pairs.append((values["Governor"], values["Dependent"]))
    text.sentences.sort()
    text.spans = list(marked.values())
    text.links = [(marked[first.xmiID], marked[second.xmiID]) for first, second in pairs]
    return text


def dump_xmi(corpus: Corpus, file: BinaryIO, layer: str = "Event", feature: str = layers.CLUSTER_FEATURE) -> None:
    """A file for each document, and the type system. A feature names the cluster, since chains end at documents."""
    if not re.fullmatch(r"([^\W\d]\w*\.)*[^\W\d]\w* [^\W\d]\w*", f"{layer} {feature}"):
        raise CorpusError(f"{layer!r} and {feature!r} must be INCEpTION's technical names, without spaces")
    types = cassis.TypeSystem()
    types.create_type(SENTENCE)
    types.create_feature(types.create_type(_METADATA, "uima.tcas.DocumentAnnotation"), "documentId", TYPE_NAME_STRING)
    event = types.create_type(layer if "." in layer else f"webanno.custom.{layer}")
    for name in dict.fromkeys((feature, layers.MENTION_FEATURE, layers.TOPIC_FEATURE)):
        types.create_feature(event, name, TYPE_NAME_STRING)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(TYPE_SYSTEM_FILE, types.to_xml())
        for entry in corpus:
            name = re.sub(r'[\x00-\x1f%/\\:*?"<>|]|^\.', lambda found: f"%{ord(found[0]):02X}", entry.document.id)
            archive.writestr(f"{name}.xmi", _cas(entry, types, event, feature).to_xmi())


def _cas(entry: Entry, types: Any, event: Any, feature: str) -> Any:
    document, sentence = entry.document, types.get_type(SENTENCE)
    cas = cassis.Cas(types, sofa_string=_NOT_XML.sub(" ", document.text), sofa_mime="text")
    cas.add(types.get_type(_METADATA)(begin=0, end=len(document.text), documentId=_NOT_XML.sub(" ", document.id)))
    cas.add_all(sentence(begin=span.start, end=span.end) for span in document.sentences if span.end > span.start)
    for mention in document.mentions:
        names = {layers.MENTION_FEATURE: mention.id, layers.TOPIC_FEATURE: entry.topic}
        names[feature] = entry.clusters.get(mention.id, "")
        values = {key: _NOT_XML.sub(" ", value) for key, value in names.items() if value}
        cas.add(event(begin=mention.start, end=mention.end, **values))
    return cas
