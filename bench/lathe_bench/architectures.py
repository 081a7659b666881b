"""The architectures of `bench/coverage`.

They were chosen for their variety, with no regard to what Lathe can run. Do not remove one, or
change its structure, because it fails.
"""

from typing import Any

from torch import Tensor, nn

from lathe_bench import handwritten
from lathe_bench.zoo import (
    VOCABULARY,
    Architecture,
    hugging_face,
    ids,
    images,
    joined,
    noise,
    times,
    timm,
    tokens,
    torchvision,
)

# With the usual initializer range of 0.02, attention would be nearly uniform whatever its scale.
LAYERS: dict[str, Any] = {
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "hidden_size": 128,
    "intermediate_size": 256,
    "initializer_range": 0.07,
}
_WORDS: dict[str, Any] = {
    "vocab_size": VOCABULARY,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_BOTH_HALVES: dict[str, Any] = {
    "d_model": 128,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 256,
    "decoder_ffn_dim": 256,
}
_RESNET: dict[str, Any] = {
    "model_type": "resnet",
    "embedding_size": 16,
    "hidden_sizes": [16, 32, 64, 128],
    "depths": [1, 1, 1, 1],
    "out_indices": [1, 2, 3, 4],
}
_WAVEFORM: dict[str, Any] = {**LAYERS, "conv_dim": [32] * 7, "num_conv_pos_embeddings": 16}
_ANSWER = ids("decoder_input_ids", 7)
_SECOND = noise("input_values", 8000)
_LATENT = noise("latent", 4, 16, 16)


def text(family: str, head: str = "AutoModel", **more: Any) -> Architecture:
    return Architecture(hugging_face(family, head, **{**LAYERS, **_WORDS, **more}), tokens)


def decoder(family: str, **more: Any) -> Architecture:
    return text(family, "AutoModelForCausalLM", **more)


def vision(family: str, head: str = "AutoModel", side: int = 64, **sizes: Any) -> Architecture:
    return Architecture(hugging_face(family, head, **sizes), images(side, "pixel_values"))


class DetectorHeads(nn.Module):
    """A detector of torchvision without its resizing and its choice among the boxes."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.body: Any = torchvision(name, weights_backbone=None, num_classes=5)()

    def forward(self, image: Tensor) -> Any:
        return self.body.head(list(self.body.backbone(image).values()))


def _video() -> nn.Module:
    from torchvision.models.video import resnet

    model: nn.Module = resnet.VideoResNet(
        resnet.BasicBlock, [resnet.Conv2Plus1D] * 4, [1] * 4, resnet.R2Plus1dStem, 40
    )
    return model


def _codec() -> nn.Module:
    whole: Any = hugging_face(
        "encodec", num_filters=8, norm_type="time_group_norm", hidden_size=32
    )()
    return nn.Sequential(*whole.decoder.layers)


_TEXT = {
    "bert": text("bert"),
    "roberta": text("roberta", "AutoModelForSequenceClassification"),
    "distilbert": text("distilbert", hidden_dim=256),
    "albert": text("albert", embedding_size=32),
    "deberta_v2": text(
        "deberta-v2", relative_attention=True, position_buckets=16, pos_att_type=["p2c", "c2p"]
    ),
    "mpnet": text("mpnet"),
    "modernbert": text("modernbert", local_attention=16, cls_token_id=1, sep_token_id=2),
    "mobilebert": text(
        "mobilebert", embedding_size=32, intra_bottleneck_size=64, num_feedforward_networks=2
    ),
    "convbert": text("convbert", embedding_size=128),
    "roformer": text("roformer", embedding_size=128),
    "xlnet": Architecture(
        hugging_face(
            "xlnet",
            **_WORDS,
            d_model=128,
            n_layer=2,
            n_head=4,
            d_head=32,
            d_inner=256,
            use_mems_eval=False,
        ),
        tokens,
        exporter="ts",
    ),
    "t5": Architecture(
        hugging_face(
            "t5",
            "AutoModelForSeq2SeqLM",
            **_WORDS,
            d_model=128,
            d_kv=32,
            d_ff=256,
            num_layers=1,
            num_heads=4,
        ),
        joined(tokens, _ANSWER),
        exporter="ts",
    ),
    "bart": Architecture(
        hugging_face("bart", "AutoModelForSeq2SeqLM", **_WORDS, **_BOTH_HALVES),
        joined(tokens, _ANSWER),
    ),
}

_DECODERS = {
    "gpt2": decoder("gpt2"),
    "llama": decoder("llama", num_key_value_heads=2),
    "qwen3": decoder("qwen3", num_key_value_heads=2, head_dim=32),
    "gemma2": decoder(
        "gemma2", attention="eager", num_key_value_heads=2, head_dim=32, sliding_window=16
    ),
    "phi": decoder("phi"),
    "gpt_neox": decoder("gpt_neox"),
    "gptj": decoder("gptj", rotary_dim=16),
    "opt": decoder("opt", ffn_dim=256, word_embed_proj_dim=128),
    "bloom": decoder("bloom"),
    "falcon": decoder("falcon"),
    "mamba": Architecture(
        hugging_face(
            "mamba", "AutoModelForCausalLM", **_WORDS, hidden_size=64, num_hidden_layers=1
        ),
        ids("input_ids", 8),
    ),
}

_VISION = {
    "resnet": Architecture(timm("resnet10t"), images(64)),
    "densenet": Architecture(timm("densenet121", block_config=(2, 2, 2, 2)), images(64)),
    "googlenet": Architecture(
        torchvision("googlenet", aux_logits=False, init_weights=True), images(96)
    ),
    "shufflenet_v2": Architecture(torchvision("shufflenet_v2_x0_5"), images(64)),
    "efficientnet": Architecture(timm("tf_efficientnet_b0"), images(64)),
    "ghostnet": Architecture(timm("ghostnetv2_100"), images(64)),
    "nfnet": Architecture(timm("test_nfnet"), images(64)),
    "convnext_v2": Architecture(timm("convnextv2_atto", depths=(1, 1, 2, 1)), images(64)),
    "vit": vision("vit", **LAYERS, image_size=64),
    "swin": Architecture(
        timm(
            "swin_tiny_patch4_window7_224",
            img_size=112,
            embed_dim=32,
            depths=(2, 2),
            num_heads=(2, 4),
        ),
        images(112),
    ),
    "levit": Architecture(timm("levit_128s", depth=(1, 1, 1)), images(224)),
    "mobilevit": Architecture(timm("mobilevit_xxs"), images(64)),
    "poolformer": Architecture(timm("poolformer_s12"), images(64)),
    "mlp_mixer": Architecture(timm("mixer_s16_224", img_size=64), images(64)),
    "eva02": Architecture(timm("eva02_tiny_patch14_224", img_size=56, depth=2), images(56)),
    "xcit": Architecture(timm("xcit_nano_12_p16_224", depth=2), images(64)),
    "clip": Architecture(
        hugging_face(
            "clip",
            text_config={**LAYERS, **_WORDS},
            vision_config={**LAYERS, "image_size": 64, "patch_size": 16},
        ),
        joined(tokens, images(64, "pixel_values")),
    ),
    "swin2sr": vision(
        "swin2sr",
        "Swin2SRForImageSuperResolution",
        16,
        image_size=16,
        embed_dim=32,
        depths=[2],
        num_heads=[2],
    ),
    "r2plus1d": Architecture(_video, noise("input", 3, 8, 32, 32)),
}

_DETECTION = {
    "ssdlite": Architecture(lambda: DetectorHeads("ssdlite320_mobilenet_v3_large"), images(160)),
    "fcos": Architecture(lambda: DetectorHeads("fcos_resnet50_fpn"), images(64)),
    "faster_rcnn": Architecture(
        torchvision(
            "fasterrcnn_mobilenet_v3_large_320_fpn",
            weights_backbone=None,
            num_classes=5,
            min_size=128,
            max_size=128,
            box_detections_per_img=5,
        ),
        images(128),
        exporter="ts",
        open_sizes=False,
    ),
    "detr": vision(
        "detr",
        "AutoModelForObjectDetection",
        **_BOTH_HALVES,
        backbone_config=_RESNET,
        num_queries=10,
        side=128,
    ),
    "deformable_detr": vision(
        "deformable_detr",
        "AutoModelForObjectDetection",
        **{**_BOTH_HALVES, "decoder_layers": 2},
        backbone_config=_RESNET,
        num_queries=10,
    ),
    "yolos": vision(
        "yolos",
        "AutoModelForObjectDetection",
        **LAYERS,
        image_size=[96, 96],
        num_detection_tokens=10,
    ),
}

_SEGMENTATION = {
    "unet": Architecture(handwritten.UNet, images(64)),
    "lraspp": Architecture(
        torchvision("lraspp_mobilenet_v3_large", weights_backbone=None), images(96)
    ),
    "deeplab_v3": Architecture(
        torchvision("deeplabv3_mobilenet_v3_large", weights_backbone=None), images(96)
    ),
    "segformer": vision(
        "segformer", "AutoModelForSemanticSegmentation", depths=[1, 1, 1, 1], initializer_range=0.07
    ),
    "upernet": vision(
        "upernet",
        "AutoModelForSemanticSegmentation",
        192,
        backbone_config=_RESNET,
        hidden_size=32,
        use_auxiliary_head=False,
    ),
    "dpt": vision(
        "dpt",
        "AutoModelForDepthEstimation",
        **{**LAYERS, "num_hidden_layers": 4},
        image_size=64,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[16, 32, 64, 64],
        fusion_hidden_size=32,
    ),
    "sam": vision(
        "sam_vision_model",
        "SamVisionModel",
        128,
        **LAYERS,
        image_size=128,
        mlp_dim=256,
        window_size=3,
        global_attn_indexes=[1],
        output_channels=32,
    ),
}

_SPEECH = {
    "wav2vec2": Architecture(hugging_face("wav2vec2", "AutoModelForCTC", **_WAVEFORM), _SECOND),
    "wavlm": Architecture(hugging_face("wavlm", **_WAVEFORM), _SECOND),
    "conformer": Architecture(
        hugging_face("wav2vec2-conformer", **_WAVEFORM, max_source_positions=100),
        _SECOND,
        exporter="ts",
    ),
    "whisper": Architecture(
        hugging_face(
            "whisper",
            "AutoModelForSpeechSeq2Seq",
            **_WORDS,
            **_BOTH_HALVES,
            max_source_positions=50,
            decoder_start_token_id=1,
        ),
        joined(noise("input_features", 80, 100), _ANSWER),
    ),
    "hifigan": Architecture(
        hugging_face(
            "speecht5_hifigan",
            "SpeechT5HifiGan",
            upsample_initial_channel=64,
            upsample_rates=[4, 4],
            upsample_kernel_sizes=[8, 8],
            initializer_range=0.07,
        ),
        noise("spectrogram", 20, 80),
    ),
    "encodec": Architecture(_codec, noise("input", 32, 10), exporter="ts"),
}

_DIFFUSION = {
    "diffusion_unet": Architecture(
        handwritten.DiffusionUNet, joined(_LATENT, times, noise("text", 12, 64))
    ),
    "diffusion_transformer": Architecture(handwritten.DiffusionTransformer, joined(_LATENT, times)),
    "image_decoder": Architecture(lambda: handwritten.ImageDecoder((64, 32)), _LATENT),
}

ARCHITECTURES = _TEXT | _DECODERS | _VISION | _DETECTION | _SEGMENTATION | _SPEECH | _DIFFUSION
