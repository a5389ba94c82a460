"""Tiny invented corpora in the layouts of ECB+ and GVC."""

_WORDS = [(0, "Arrest"), (1, "She"), (1, "checked"), (1, "herself"), (1, "in"), (1, "it"), (1, "left")]
ECBPLUS_XML = f"""<Document>
{"".join(f'<token t_id="{n}" sentence="{s}">{word}</token>' for n, (s, word) in enumerate(_WORDS, 1))}
<Markables>
<ACTION_OCCURRENCE m_id="1"><token_anchor t_id="1"/></ACTION_OCCURRENCE>
<HUMAN_PART_PER m_id="2"><token_anchor t_id="2"/></HUMAN_PART_PER>
<NEG_ACTION_STATE m_id="3"><token_anchor t_id="7"/></NEG_ACTION_STATE>
<ACTION_OCCURRENCE m_id="4"><token_anchor t_id="3"/><token_anchor t_id="5"/></ACTION_OCCURRENCE>
<ACTION_OCCURRENCE m_id="5"><token_anchor t_id="6"/></ACTION_OCCURRENCE>
<ACTION_OCCURRENCE m_id="8" instance_id="ACT1"/><ACTION_OCCURRENCE m_id="9"/>
</Markables><Relations>
<CROSS_DOC_COREF r_id="1" note="ACT1"><source m_id="4"/><target m_id="8"/></CROSS_DOC_COREF>
<INTRA_DOC_COREF r_id="2"><source m_id="3"/><source m_id="5"/><target m_id="9"/></INTRA_DOC_COREF>
</Relations></Document>"""
ECBPLUS_LIST = "Topic,File,Sentence Number\n36,10ecb,1\n36,2ecb,1\n"

GVC_FILES = {
    "gold.conll": """#begin document (b);
b.DCT 2017-01-15 DCT -
b.t1.0 Killing TITLE (12)
#end document
#begin document (a);
a.DCT 2017-01-14 DCT -
a.t1.0 Man TITLE -
a.t1.1 shot TITLE (12
a.t1.2 dead TITLE 12)
a.b1.0 Gunfire BODY (0)
a.b1.1 NEWLINE BODY -
a.b1.2 and BODY -
a.b1.3 gunfire BODY (0)
#end document
""",
    "gvc_doc_to_event.csv": "doc-id,event-id\na,77\nb,77\n",
    "train.csv": "0,5\n",
    "dev.csv": "0,77\n",
    "test.csv": "0,6\n",
}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def write_ecbplus(folder):
    files = {f"ECB+/36/36_{number}ecb.xml": ECBPLUS_XML for number in (2, 10)}
    return write_files(folder, files | {"ECBplus_coreference_sentences.csv": ECBPLUS_LIST})
