import gzip
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import log_ndtr

from genarch.errors import InputError
from genarch.io import read_sumstats


def test_each_public_sample_gives_its_expected_row(shared):
    folder = shared / "data" / "formats"
    samples = pl.read_csv(
        folder / "expected.tsv", separator="\t", null_values="absent", infer_schema=False
    )
    assert len(samples) >= 17
    for sample in samples.iter_rows(named=True):
        gwas = read_sumstats(folder / sample["file"], min_info=0)
        row = gwas.table.row(0, named=True)
        found = [row["SNP"], row["CHR"], row["BP"] and str(row["BP"]), row["A1"], row["A2"]]
        keys = ("id", "chr", "pos", "effect_allele", "other_allele")
        assert found == [sample[key] for key in keys], sample["file"]
        # PLINK's own statistic, which has six digits, may stand in for beta / se.
        assert row["Z"] == pytest.approx(float(sample["z"]), rel=1e-5), sample["file"]
        assert row["N"] == (sample["n"] and pytest.approx(float(sample["n"]), abs=0.005))
        assert gwas.provenance["rows_read"] == int(sample["n_rows"])
        usable = len(gwas) + gwas.dropped.get("a repeated row", 0)
        assert usable == int(sample["n_rows_with_finite_z"]), sample["file"]


HTP = (
    "Name Chr Pos Ref Alt Trait Cohort Model Effect LCI_Effect UCI_Effect Pval AAF Num_Cases "
    "Cases_Ref Cases_Het Cases_Alt Num_Controls Controls_Ref Controls_Het Controls_Alt Info"
)
# Each program's header, and a row in which {ea} is the effect allele. Words that stand in for
# other columns are decoys.
PROGRAMS = [
    (
        "GWAS-SSF",
        "chromosome base_pair_location effect_allele other_allele odds_ratio standard_error "
        "effect_allele_frequency neg_log_10_p_value variant_id rsid n",
        "{chr} {bp} {ea} {oa} {odds} {se} #NA {lp} {chr}_{bp}_{oa}_{ea} {id} {n}",
    ),
    (
        "GWAS Catalog harmonised",
        "chromosome base_pair_location effect_allele other_allele beta standard_error p_value "
        "hm_code rsid n",
        "{chr} {bp} {ea} {oa} {beta} {se} {p} 10 {id} {n}",
    ),
    (
        "GWAS Catalog harmonised (hm_ columns)",
        "hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta hm_odds_ratio chromosome "
        "base_pair_location effect_allele other_allele beta standard_error p_value n",
        "{id} {chr} {bp} {oa} {ea} {beta} NA {chr} 7 {oa} {ea} {negated} {se} {p} {n}",
    ),
    (
        "PGC daner",
        "CHR SNP BP A1 A2 FRQ_A_90 FRQ_U_70 INFO OR SE P HetPVa Nca Nco Neff_half",
        "{chr} {id} {bp} {ea} {oa} 0.2 0.3 0.99 {odds} {se} {p} 0.5 90 70 {half}",
    ),
    (
        "PGC VCF-like",
        '##fileFormat=PGCsumstatsVCFv1.0\n##nCase="90"\n##nControl="70"\n'
        "#CHROM POS ID A1 A2 BETA SE PVAL FCAS FCON IMPINFO NEFFDIV2 NCAS NCON",
        "{chr} {bp} {id} {ea} {oa} {beta} {se} {p} 0.2 0.3 0.99 {half} 90 70",
    ),
    ("LDSC", "SNP A1 A2 Z N", "{id} {ea} {oa} {z} {n}"),
    (
        "PLINK 1.9",
        "CHR SNP BP A1 TEST NMISS BETA STAT P",
        "{chr} {id} {bp} {ea} ADD {n} {beta} {z} {p}\n{chr} {id} {bp} {ea} AGE {n} 1 9 1e-19",
    ),
    (
        "PLINK 2",
        "#CHROM POS ID REF ALT A1 TEST OBS_CT OR LOG(OR)_SE Z_STAT LOG10_P ERRCODE",
        "{chr} {bp} {id} {ea} {oa} {ea} ADD {n} {odds} {se} {z} {lp} .",
    ),
    (
        "BOLT-LMM",
        "SNP CHR BP GENPOS ALLELE1 ALLELE0 P_LINREG BETA SE P_BOLT_LMM_INF P_BOLT_LMM N",
        "{id} {chr} {bp} 0.4 {ea} {oa} 0.5 {beta} {se} {p} 0.5 {n}",
    ),
    (
        "SAIGE",
        "CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value p.value.NA "
        "N_case N_ctrl",
        "{chr} {bp} {id} {oa} {ea} 0.3 {beta} {se} 77 {p} 0.5 {cases} {controls}",
    ),
    (
        "REGENIE",
        "CHROM GENPOS ID ALLELE0 ALLELE1 N TEST BETA SE CHISQ LOG10P EXTRA",
        "{chr} {bp} {id} {oa} {ea} {n} ADD {beta} {se} {chisq} {lp} NA",
    ),
    (
        "fastGWA",
        "CHR SNP POS A1 A2 N AF1 T SE_T P_noSPA BETA SE P CONVERGE",
        "{chr} {id} {bp} {ea} {oa} {n} 0.3 77 3 0.5 {beta} {se} {p} 1",
    ),
    ("COJO", "SNP A1 A2 freq b se p N", "{id} {ea} {oa} 0.3 {beta} {se} {p} {n}"),
    (
        "METAL",
        "MarkerName Allele1 Allele2 Weight Zscore P-value Direction",
        "{id} {ea} {oa} {n} {z} {p} +-?",
    ),
    (
        "METAL",
        "MarkerName Allele1 Allele2 FreqSE Effect StdErr log(P) Direction N",
        "{id} {ea} {oa} 0.01 {beta} {se} -{lp} +-? {n}",
    ),
    (
        "GIANT",
        "CHR POS SNP Tested_Allele Other_Allele Freq_Tested_Allele_in_HRS BETA SE P N",
        "{chr} {bp} {id} {ea} {oa} 0.3 {beta} {se} {p} {n}",
    ),
    (
        "FinnGen",
        "#chrom pos ref alt rsids pval mlogp beta sebeta n",
        "{chr} {bp} {oa} {ea} {id},rs0 {p} {lp} {beta} {se} {n}",
    ),
    (
        "Neale lab",
        "variant minor_allele n_complete_samples beta se tstat pval",
        "{chr}:{bp}:{oa}:{ea} {oa} {n} {beta} {se} {z} {p}",
    ),
    (
        "Pan-UKB (EUR)",
        "chr pos ref alt beta_meta se_meta neglog10_pval_meta beta_EUR se_EUR neglog10_pval_EUR n",
        "{chr} {bp} {oa} {ea} 1 1 0.5 {beta} {se} {lp} {n}",
    ),
    (
        "GWAS-VCF",
        "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait",
        "{chr} {bp} {id} {oa} {ea} . PASS AF=0.3 ES:SE:LP:SS:NC {beta}:{se}:{lp}:{total}:{cases}",
    ),
    (
        "GWAS-VCF",
        "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait",
        "{chr} {bp} . {oa} {ea} . PASS RSID={id} NS:NC:ES:SE:LP {n}:0:{beta}:{se}:{lp}",
    ),
    (
        "PLINK 2",
        "#CHROM POS ID REF ALT PROVISIONAL_REF? A1 OMITTED CASE_ALLELE_CT CTRL_ALLELE_CT TEST "
        "OBS_CT BETA SE NEG_LOG10_P",
        "{chr} {bp} {id} {ea} {oa} Y {ea} {oa} {n} {n} ADD 7 {beta} {se} {lp}",
    ),
    (
        "PLINK 1.9",
        "CHR SNP BP A1 TEST NMISS OR STAT P",
        "{chr} {id} {bp} {ea} DOM {n} {odds} {z} {p}\n{chr} {id} {bp} {ea} AGE {n} 2 9 1e-19",
    ),
    (
        "REGENIE",
        "CHROM GENPOS ID ALLELE0 ALLELE1 N TEST BETA.Y1 SE.Y1 CHISQ.Y1 LOG10P.Y1 EXTRA",
        "{chr} {bp} {id} {oa} {ea} {n} ADD {beta} {se} {chisq} {lp} NA",
    ),
    (
        "SAIGE",
        "CHR POS SNPID Allele1 Allele2 N BETA SE Tstat p.value",
        "{chr} {bp} {id} {oa} {ea} {n} {beta} {se} 77 {p}",
    ),
    (
        "Neale lab",
        "variant rsid nCompleteSamples beta se tstat pval",
        "{chr}:{bp}:{oa}:{ea} {id} {n} {beta} {se} {z} {p}",
    ),
    (
        "GIANT",
        "CHR POS SNP Tested_Allele Other_Allele Freq_Tested_Allele BETA SE P N",
        "{chr} {bp} {id}:{oa}:{ea} {ea} {oa} 0.3 {beta} {se} {p} {n}",
    ),
    (
        "SNPTEST",
        "rsid chromosome position alleleA alleleB all_total cases_total controls_total all_OR "
        "frequentist_add_pvalue frequentist_add_beta_1 frequentist_add_se_1",
        "{id} {chr} {bp} {oa} {ea} {total} {cases} {controls} 7 {p} {beta} {se}",
    ),
    (
        "GEMMA",
        "chr rs ps n_obs allele1 allele0 af beta se p_lrt",
        "{chr} {id} {bp} {n} {ea} {oa} 0.3 {beta} {se} {p}",
    ),
    (
        "generic",
        "SNP chr_pos_(b36) reference_allele other_allele pvalue log_odds log_odds_se N Info",
        "{id} chr{chr}:{bp} {ea} {oa} {p} {beta} {se} {n} novel",
    ),
    (
        "GWAS Catalog harmonised",
        "chromosome base_pair_location effect_allele other_allele beta standard_error hm_code Z n",
        "{chr} {bp} {ea} {oa} {beta} {se} 11 {unturned} {n}",
    ),
    (
        "REGENIE HTP",
        HTP,
        "{id} {chr} {bp} {oa} {ea} t c ADD-WGR-LR {beta} {low} {high} {p} 0.3 {n} 7 7 7 "
        "NA NA NA NA REGENIE_SE={se};MAC=7",
    ),
    (
        "REGENIE HTP",
        HTP,
        "{id} {chr} {bp} {oa} {ea} t c ADD-FIRTH {odds} {low_odds} {high_odds} {p} 0.3 {cases} "
        "7 7 7 {controls} 7 7 7 REGENIE_BETA={beta};REGENIE_SE={se}",
    ),
    (
        "SAIGE",
        "CHR POS SNPID Allele1 Allele2 AF_Allele2 N BETA SE Tstat p.value N.Cases N.Controls",
        "{chr} {bp} {id} {oa} {ea} 0.3 {total} {beta} {se} 77 {ln_p} {cases} {controls}",
    ),
    (
        "mtCOJO",
        "SNP A1 A2 freq b se p N bC bC_se bC_pval",
        "{id} {ea} {oa} 0.3 1 1 0.3173 {n} {beta} {se} {p}",
    ),
    (
        "Genomic SEM",
        "SNP CHR BP MAF A1 A2 lhs op rhs est SE Z_Estimate Pval_Estimate chisq chisq_df N",
        "{id} {chr} {bp} 0.3 {ea} {oa} F1 ~ SNP {beta} {se} {z} {p} 77 9 {n}",
    ),
    (
        "Genomic SEM",
        "SNP CHR BP MAF A1 A2 est se se_c Z_Estimate Pval_Estimate Q N",
        "{id} {chr} {bp} 0.3 {ea} {oa} {beta} 7 {se} {z} {p} 77 {n}",
    ),
    (
        "SNPTEST",
        "rsid chromosome position alleleA alleleB all_total frequentist_add_beta_1:add/y=1 "
        "frequentist_add_se_1 frequentist_add_wald_pvalue_1",
        "{id} {chr} {bp} {oa} {ea} {n} {beta} {se} {p}",
    ),
    (
        "LDAK",
        "Chromosome Predictor Basepair A1 A2 Score_Stat Score_P Approx_Log_OR Approx_SE n",
        "{chr} {id} {bp} {ea} {oa} {z} {p} {beta} {se} {n}",
    ),
    (
        "rvtests or RAREMETALWORKER",
        "##ProgramName=RareMetalWorker\n#CHROM POS REF ALT N_INFORMATIVE FOUNDER_AF ALL_AF "
        "HWE_PVALUE N_REF N_HET N_ALT U_STAT SQRT_V_STAT ALT_EFFSIZE PVALUE",
        "{chr} {bp} {oa} {ea} {n} 0.3 0.3 0.5 7 7 7 77 3 {beta} {p}",
    ),
    (
        "rvtests or RAREMETALWORKER",
        "CHROM POS REF ALT N_INFORMATIVE AF N_REF U_STAT SQRT_V_STAT ALT_EFFSIZE PVALUE",
        "{chr} {bp} {oa} {ea} {n} 0.3:0.2:0.4 7:3:4 77 3 {beta} {p}",
    ),
    (
        "rvtests or RAREMETALWORKER",
        "CHROM POS REF ALT N_INFORMATIVE AF U V STAT DIRECTION EFFECT SE PVALUE",
        "{chr} {bp} {oa} {ea} {n} 0.3 77 3 {chisq} + {beta} {se} {p}",
    ),
    (
        "RAREMETAL",
        "#CHROM POS REF ALT N POOLED_ALT_AF DIRECTION_BY_STUDY EFFECT_SIZE EFFECT_SIZE_SD PVALUE",
        "{chr} {bp} {oa} {ea} {n} 0.3 +- {beta} {se} 0",
    ),
    (
        "GSCAN",
        "CHROM POS RSID REF ALT AF STAT PVALUE BETA SE N EFFECTIVE_N Number_of_Studies ANNO",
        "{chr} {bp} {id} {oa} {ea} 0.3 {chisq} {p} {beta} {se} {total} {n} 7 Intergenic",
    ),
    (
        "EPACTS",
        "#CHROM BEG END MARKER_ID NS AC CALLRATE MAF STAT PVALUE BETA SEBETA R2",
        "{chr} {bp} {bp} {chr}:{bp}_{oa}/{ea}_Intron:ABC {n} 7 1 0.3 {z} {p} {beta} {se} 0.1",
    ),
    (
        "EPACTS",
        "#CHROM BEGIN END MARKER_ID NS AC PVALUE SCORE NS.CASE NS.CTRL",
        "{chr} {bp} {bp} {chr}:{bp}_{oa}/{ea} {total} 7 {p} {z} {cases} {controls}",
    ),
    (
        "GLGC",
        "rsID CHROM POS_b37 REF ALT N pvalue_neg_log10 pvalue METAL_Effect METAL_StdErr "
        "METAL_Pvalue",
        "{id} {chr} {bp} {oa} {ea} {n} 1 0.1 {beta} {se} {p}",
    ),
    (
        "deCODE",
        "Chrom Pos Name rsids effectAllele otherAllele Beta Pval minus_log10_pval SE N ImpMAF",
        "chr{chr} {bp} chr{chr}:{bp}:{ea}:{oa} {id},rs0 {ea} {oa} {beta} {p} {lp} {se} {n} 0.3",
    ),
    (
        "ENIGMA",
        "SNP A1 A2 FREQ1 BETA1 SE P N MARKER CHR BP",
        "{id} {ea} {oa} 0.3 {beta} {se} {p} {n} {chr}:{bp} {chr} {bp}",
    ),
    (
        "MAGIC",
        "Snp effect_allele other_allele MainEffects MainSE MainP BMIadjMainEffects BMIadjMainSE N",
        "{id} {ea} {oa} {beta} {se} {p} 1 1 {n}",
    ),
    (
        "Oxford BIG40",
        "chr rsid pos a1 a2 beta se pval(-log10) N",
        "0{chr} {id} {bp} {oa} {ea} {beta} {se} {lp} {n}",
    ),
    *(
        (
            f"TwoSampleMR ({side})",
            "SNP chr.@ pos.@ effect_allele.@ other_allele.@ beta.@ se.@ pval.@ samplesize.@ "
            "ncase.@ ncontrol.@ id.@".replace("@", side),
            "{id} {chr} {bp} {ea} {oa} {beta} {se} {p} {total} {cases} {controls} study",
        )
        for side in ("exposure", "outcome")
    ),
    (
        "generic",  # The Million Veteran Program.
        "SNP_ID chrom pos ref alt ea af num_samples beta sebeta pval r2 q_pval",
        "{id} {chr} {bp} {ea} {oa} {ea} 0.3 {n} {beta} {se} {p} 0.9 0.5",
    ),
    (
        "generic",  # dbGaP.
        "ID SNP_ID P-value Chr_ID Chr_Position Allele1 Allele2 Effect SE Coded_Allele Sample_size",
        "7 {id} {p} {chr} {bp} {oa} {ea} {beta} {se} {ea} {n}",
    ),
    (
        "generic",  # GWAMA, whose OR_se is not that of ln OR.
        "rs_number reference_allele other_allele eaf OR OR_se OR_95L OR_95U z p-value n_samples",
        "{id} {ea} {oa} -9 {odds} 7 {low_odds} {high_odds} {z} {p} {n}",
    ),
    (
        "generic",  # As MiXeR's authors prepare them.
        "SNP CHR BP A1 A2 N CaseN ControlN OR ORL95 ORU95 PVAL",
        "{id} {chr} {bp} {ea} {oa} {total} {cases} {controls} {odds} {low_odds} {high_odds} {p}",
    ),
    ("generic", "SNP A1 A2 EA Z N", "{id} {oa} {ea} {ea} {z} {n}"),
    ("generic", "SNP EA NEA beta p N", "{id} {ea} {oa} {beta} {p} {n}"),
]
SITES = st.lists(
    st.tuples(
        st.integers(-60_000, 60_000).map(lambda z: z / 1000 + 1e-4),
        st.floats(1e-3, 0.2),
        st.integers(100, 10**6),
        st.permutations("ACGT"),
    ),
    min_size=1,
    max_size=8,
)


def cells(number, z, se, n, bases):
    lp = float(-(log_ndtr(-abs(z)) + math.log(2)) / math.log(10))
    low, high = ((z + side * 1.959964) * se for side in (-1, 1))
    return {
        **{"low": low, "high": high, "low_odds": math.exp(low), "high_odds": math.exp(high)},
        **{"ln_p": -lp * math.log(10), "unturned": -z},
        **{"id": f"rs{number}", "chr": number, "bp": 1000 * number, "ea": bases[0], "oa": bases[1]},
        **{"z": z, "chisq": z * z, "beta": z * se, "negated": -z * se, "odds": math.exp(z * se)},
        **{"se": se, "lp": lp, "p": f"{10 ** (-lp % 1):.12f}e{math.floor(-lp)}"},
        **{"n": n, "half": n / 2, "cases": n / 3, "controls": n, "total": n + n / 3},
    }


@pytest.mark.parametrize(("layout", "header", "row"), PROGRAMS, ids=[p[0] for p in PROGRAMS])
@settings(max_examples=6)
@given(sites=SITES, separator=st.sampled_from(["\t", " ", "   "]), zipped=st.booleans())
def test_round_trip(tmp_path_factory, layout, header, row, sites, separator, zipped):
    # With no SE to check them by, five positive betas near 1 are refused as likely odds ratios.
    assume("{se}" in row or len(sites) < 5 or min(z for z, *_ in sites) < 0)
    rows = [row.format(**cells(number, *site)) for number, site in enumerate(sites, 1)]
    text = "\n".join([header, *rows, ""]).replace(" ", separator).encode()
    path = tmp_path_factory.mktemp("layout") / "gwas"
    path.write_bytes(gzip.compress(text) if zipped else text)
    gwas = read_sumstats(path)
    z, _, n, bases = zip(*sites, strict=True)
    assert gwas.provenance["layout"] == layout
    np.testing.assert_allclose(gwas.z, z, atol=1e-8)
    np.testing.assert_allclose(gwas.n, n)
    assert gwas.table["A1"].to_list() == [pair[0] for pair in bases]
    if layout != "PLINK 1.9":
        assert gwas.table["A2"].to_list() == [pair[1] for pair in bases]
    numbers = range(1, len(sites) + 1)
    if "{id}" in row:
        assert gwas.table["SNP"].to_list() == [f"rs{number}" for number in numbers]
    if "{bp}" in row:
        assert gwas.table.select("CHR", "BP").rows() == [(str(i), 1000 * i) for i in numbers]


def test_plinks_meta_analysis_counts_studies_not_people(write):
    path = write("CHR BP SNP A1 A2 N P P(R) OR OR(R) Q I\n1 5 rs1 C T 2 0.31731051 0.5 0.9 1 1 0\n")
    assert read_sumstats(path).table.select("Z", "N").row(0) == (pytest.approx(-1), None)


def test_the_stat_of_ldak_is_a_chi_square(write):
    assert read_sumstats(write("Predictor A1 A2 Direction Stat n\nrs1 A G 1 4 9\n")).z == [
        pytest.approx(2)
    ]


def test_plink_2s_adjusted_p_values_are_passed_over(write):
    path = write("#CHROM ID A1 UNADJ GC BONF\n1 rs1 A 0.31731051 0.5 1\n")
    assert read_sumstats(path).z == [pytest.approx(1)]


def test_hail_places_variants_by_their_locus(write):
    path = write('locus\talleles\tn\tbeta\tstandard_error\nchr2:300\t["G","A"]\t900\t-4\t2\n')
    assert read_sumstats(path).table.row(0)[1:7] == ("2", 300, "A", "G", -2, 900)


def test_mtag_gives_its_own_z_and_not_the_n_of_its_input(write):
    path = write("SNP A1 A2 Z N mtag_beta mtag_se mtag_z mtag_pval\nrs1 A G 1 900 -4 2 -2 0.0455\n")
    assert read_sumstats(path).table.select("Z", "N").row(0) == (-2, None)
    assert read_sumstats(path, columns={"Z": "Z"}).table.select("Z", "N").row(0) == (1, 900)


@pytest.mark.parametrize(
    ("header", "other"),
    [
        ("bC bC_se bC_pval b se p", "b"),
        (
            "beta.exposure se.exposure pval.exposure beta.outcome se.outcome pval.outcome",
            "beta.outcome",
        ),
    ],
)
def test_choosing_the_other_beta_brings_its_standard_error(write, header, other):
    path = write(f"SNP {header}\nrs1 3 3 0.3173 -4 2 0.0455\n")
    assert read_sumstats(path).z == [1]
    assert read_sumstats(path, columns={"BETA": other}).z == [-2]


@pytest.mark.parametrize(
    ("column", "effect", "alleles"),
    [
        *(("OR", odds, ("G", "A")) for odds in ("1.2", "1,2")),
        *(("OR", odds, ("A", "G")) for odds in ("0.8", "0,8", "8e-1")),
        *(("BETA", beta, ("A", "G")) for beta in ("-0.2", "\N{MINUS SIGN}0,2")),
        ("Effect_size", "-0.2", ("A", "G")),
        ("HR", "0.8", ("A", "G")),
    ],
)
def test_only_a_harmful_effect_can_be_the_risk_alleles(write, column, effect, alleles):
    path = write(f"SNP;A1;A2;Risk_allele;{column};SE\nrs1;A;G;G;{effect};1\n")
    assert read_sumstats(path).table.select("A1", "A2").row(0) == alleles


def test_mr_megas_test_of_several_degrees_of_freedom_gives_no_z(write):
    path = write(
        "MarkerName EA NEA beta_0 se_0 beta_1 se_1 chisq_association P-value_association\n"
        "rs1 A G 1 1 1 1 2 0.3679\n"
    )
    with pytest.raises(InputError, match="found no z"):
        read_sumstats(path)


def test_several_regenie_traits_need_a_choice(write):
    path = write(
        "GENPOS ALLELE0 ALLELE1 BETA.Y1 SE.Y1 LOG10P.Y1 BETA.Y2 SE.Y2 LOG10P.Y2\n"
        "5 A G 1 1 0.49851 4 2 1.34199\n"
    )
    with pytest.raises(InputError, match=r"BETA\.Y1 and BETA\.Y2"):
        read_sumstats(path)
    columns = {role: f"{role}.Y2" for role in ("BETA", "SE", "LOG10P")}
    assert read_sumstats(path, columns=columns).z == [2]


@pytest.mark.parametrize(
    ("line", "n"),
    [
        ("##SAMPLE=<ID=t,TotalControls=400,StudyType=Continuous>", 400),
        ('##trait=<ID=t,Type="continuous",TotalSamples=400>', 400),
        ('##trait=<ID=t,Type="binary",TotalSamples=400,TotalCases=100>', 300),
    ],
)
def test_sample_size_in_a_vcf_header(write, line, n):
    text = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT t\n1 5 rs1 A G . . . ES:SE 1:2\n"
    assert read_sumstats(write(f"{line}\n{text}")).n == [n]


def test_choosing_one_pan_ukb_column_brings_its_group(write):
    path = write("chr pos ref alt beta_AFR se_AFR beta_EUR se_EUR\n1 5 A G 3 2 1 4\n")
    assert read_sumstats(path).z == [0.25]
    assert read_sumstats(path, columns={"beta": "beta_AFR"}).z == [1.5]


def test_a_vcf_of_several_studies_needs_a_choice(write):
    path = write(
        "##SAMPLE=<ID=a,TotalCases=10,TotalControls=10>\n"
        "##SAMPLE=<ID=b,TotalCases=100,TotalControls=300>\n"
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b\n"
        "1 5 rs1 A G . . . ES:SE 1:2 3:2\n1 6 rs2 A G . . . SE:ES 1:2 4:1\n"
        "1 7 rs3 A G,T . . . ES:SE 1,2:2,2 3,1:2,2\n"
    )
    with pytest.raises(InputError, match=r"a, b\. Choose one with --column STUDY"):
        read_sumstats(path)
    gwas = read_sumstats(path, columns={"STUDY": "b"})
    assert (gwas.z.tolist(), gwas.n.tolist()) == ([1.5, 0.25], [300, 300])


def test_named_columns_win(write):
    path = write("SNP A1 A2 freq beta se P score\nrs1 A G 0.2 0.5 0.25 0.0455 0.31731051\n")
    gwas = read_sumstats(path, columns={"a1": "a2", "P": "score"})
    assert gwas.table.select("A1", "A2", "FRQ").row(0) == ("G", "A", None)
    assert gwas.z == pytest.approx([1])
    assert "P=score" in gwas.describe()[1]


@pytest.mark.parametrize(("column", "chisq"), [("P_BOLT_LMM", 0.159343), ("P_LINREG", 3.34399)])
def test_another_of_bolts_tests_can_be_chosen(shared, column, chisq):
    gwas = read_sumstats(shared / "data/formats/bolt_lmm_polyfun.stats", columns={"P": column})
    assert gwas.z[0] == pytest.approx(math.sqrt(chisq), abs=0.007)  # p has two digits.


def test_unknown_columns_can_be_named(write):
    path = write("My study\nwho,what\nrs1,2.5\n")
    with pytest.raises(InputError, match="--column ROLE=NAME"):
        read_sumstats(path)
    assert read_sumstats(path, columns={"SNP": "who", "Z": "what"}).z == [2.5]
    with pytest.raises(InputError, match="no column 'wat'"):
        read_sumstats(path, columns={"SNP": "who", "Z": "wat"})


def test_two_columns_of_one_name_are_ambiguous(write):
    path = write("SNP Z Z\nrs1 1 2\n")
    with pytest.raises(InputError, match="Z and Z#3"):
        read_sumstats(path)
    assert read_sumstats(path, columns={"Z": "Z#3"}).z == [2]


def test_chromosome_25_depends_on_the_layout(write):
    for header, name in (
        ("chromosome base_pair_location effect_allele", "MT"),
        ("CHR BP A1", "XY"),
    ):
        gwas = read_sumstats(write(f"{header} Z\n25 5 A 1\nchr23 5 A 1\n01 5 A 1\n"))
        assert gwas.table["CHR"].to_list() == [name, "X", "1"]


@pytest.mark.parametrize(
    "header",
    [
        "SNP,Chr,Position,Effect allele (EA),Other allele (OA),Effect size (beta),"
        "Standard error (SE),P value,Sample size (N)",
        "rsID,chromosome(b37),position(b37),effect_allele,other_allele,Fixed-effects_beta,"
        "Fixed-effects_SE,Fixed-effects_p-value,N",
    ],
)
def test_headings_that_are_spelt_out_keep_the_sign(write, header):
    gwas = read_sumstats(write(f"{header}\nrs1,2,300,A,G,-0.061234,0.010011,9.55e-10,5000\n"))
    z = pytest.approx(-0.061234 / 0.010011)
    assert gwas.table.row(0)[:8] == ("rs1", "2", 300, "A", "G", z, 5000, 0.010011)
